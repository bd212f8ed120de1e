# Fields, evidence, outcomes and every kind of condition.
name: Deciding
fields:
  - { key: question, label: The question, required: true }
  - { key: source-text, required: false }
criteria:
  - { id: grounded, name: Is `question` grounded?, scale: { type: binary }, evidence: question }
  - { id: size, name: Size, choices: [1, 1.10, true] }
outcomes:
  - { key: send, tone: pass, review: false }
  - { key: hold, label: Hold it, tone: flag, review: true }
  - { key: 403, tone: fail }
rules:
  - when: [{ q: grounded, op: gte, value: 0.50 }, { q: grounded, op: lt, value: 1.0 }]
    then: send
  - when: [{ q: total, op: gt, value: 1e1 }, { q: total, op: lte, value: 20 }]
    then: 403
  - when: [{ q: size, op: is, value: 1.10 }, { q: size, op: is_not, value: true }]
    then: hold
  - when: [{ q: size, op: conf_lt, value: 0.9 }, { q: size, op: conf_gte, value: 0 }]
    then: hold
fallback: hold
