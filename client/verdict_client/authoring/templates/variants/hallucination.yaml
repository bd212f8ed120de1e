# Two of the questions, and an outcome for each.
of: hallucination-detector
remove: [numbers, entities]
replace:
  "id: contradiction": "id: contradicts"
  "id: unsupported": "id: invents"
policy: |
  aggregation: { method: formula, formula: "1 - max(contradicts, invents)" }

  outcomes:
    - { key: faithful, label: Keeps to the source, tone: pass }
    - { key: contradicted, label: Contradicts the source, tone: fail }
    - { key: unsupported, label: Adds to the source, tone: fail }
    - { key: review, label: A person decides, tone: flag, review: true }

  # Between 0.2 and 0.7 the model is unsure. Narrow that band to review less.
  rules:
    - { when: [{ q: contradicts, op: gte, value: 0.7 }], then: contradicted }
    - { when: [{ q: invents, op: gte, value: 0.7 }], then: unsupported }
    - when:
        - { q: contradicts, op: lte, value: 0.2 }
        - { q: invents, op: lte, value: 0.2 }
      then: faithful
  fallback: review
