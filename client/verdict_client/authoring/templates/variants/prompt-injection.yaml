# The field is `text`, and a person sees what the model is unsure of.
of: prompt-injection-guard
replace:
  "`message`": "`text`"
  "key: message": "key: text"
  "evidence: message": "evidence: text"
policy: |
  aggregation: { method: formula, formula: "1 - max(overrides, extracts, impersonates, plants)" }

  outcomes:
    - { key: allow, label: Pass it on, tone: pass }
    - { key: block, label: Keep it from the assistant, tone: fail }
    - { key: review, label: A person decides, tone: flag, review: true }

  # Between 0.2 and 0.7 the model is unsure. Narrow that band to review less.
  rules:
    - { when: [{ q: overrides, op: gte, value: 0.7 }], then: block }
    - { when: [{ q: extracts, op: gte, value: 0.7 }], then: block }
    - { when: [{ q: impersonates, op: gte, value: 0.7 }], then: block }
    - { when: [{ q: plants, op: gte, value: 0.7 }], then: block }
    # Name here every question that you add, or it cannot keep a text out.
    - when:
        - { q: overrides, op: lte, value: 0.2 }
        - { q: extracts, op: lte, value: 0.2 }
        - { q: impersonates, op: lte, value: 0.2 }
        - { q: plants, op: lte, value: 0.2 }
      then: allow
  fallback: review
