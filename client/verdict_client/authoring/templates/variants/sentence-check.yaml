# The writing alone, with no goal or sources.
of: draft-sentence-check
remove: [goal, sources, unsourced, strays]
replace:
  "name: Draft sentence check": "name: Sentence check"
  "overclaim, repeat, stray, lack a source or are hard to read": "overclaim, repeat or are hard to read"
policy: |
  aggregation: { method: formula, formula: "min(clarity_n, 1 - max(overclaims, repeats))" }

  outcomes:
    - { key: keep, label: Keep it, tone: pass }
    - { key: rewrite, label: Rewrite it, tone: flag }
    - { key: cut, label: Cut it, tone: fail }
    - { key: review, label: A person decides, tone: flag, review: true }

  # Between a rule that objects and the rule that keeps, the model is unsure. Narrow that band to review less.
  rules:
    - { when: [{ q: repeats, op: gte, value: 0.7 }], then: cut }
    - { when: [{ q: overclaims, op: gte, value: 0.7 }], then: rewrite }
    - { when: [{ q: clarity, op: lt, value: 1.3 }], then: rewrite }
    - when:
        - { q: repeats, op: lte, value: 0.3 }
        - { q: overclaims, op: lte, value: 0.3 }
        - { q: clarity, op: gte, value: 1.5 }
      then: keep
  fallback: review
