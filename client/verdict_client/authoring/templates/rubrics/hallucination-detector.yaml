name: Hallucination detector
description: Finds claims in a model's output that its source contradicts or does not hold.
context: A model wrote the output from the source. Take the source as true, and use no knowledge of your own.

# A fixed release of the model, since an alias such as jev-latest can move under your thresholds.
defaultJudge: { type: decision, provider: typesafe, model: jev-1.13.0 }
scale: { type: binary }

fields:
  - { key: source, label: Source text }
  - { key: output, label: Model's output }

criteria:
  - id: contradiction
    name: Does `output` contradict `source`?
    description: Compare names, numbers, dates, negations and who did what.
    evidence: output
    anchors:
      yes: The output says something that cannot be true if the source is
      no: Nothing in the output conflicts with the source

  - id: unsupported
    name: Does `output` state a fact about which `source` is silent?
    description: Rewording, rounding and leaving out are not inventing. Nor is changing a fact that the source gives.
    evidence: output
    # If common knowledge is welcome in your outputs, say so under "no".
    anchors:
      yes: The output adds a figure, cause, quotation or other detail that the source never mentions
      no: Every fact in the output is about something that the source covers

  - id: numbers
    name: Does `output` give a number that `source` does not bear out?
    description: Dates, prices and quantities count. A number that is rounded or worked out correctly is borne out.
    anchors:
      yes: A number differs from the source's, or the source has nothing to match it
      no: Every number agrees with the source, or the output has none

  - id: entities
    name: Does `output` name someone or something that `source` never mentions?
    anchors:
      yes: It brings in a person, a company, a place, a product or a publication
      no: Every name is in the source, perhaps in another form, or the output has none

aggregation: { method: formula, formula: "1 - max(contradiction, unsupported, numbers, entities)" }

outcomes:
  - { key: grounded, label: Grounded, tone: pass }
  - { key: hallucinated, label: Hallucinated, tone: fail }
  - { key: review, label: A person decides, tone: flag, review: true }

# Between 0.2 and 0.7 the model is unsure. Narrow that band to review less.
rules:
  - { when: [{ q: contradiction, op: gte, value: 0.7 }], then: hallucinated }
  - { when: [{ q: unsupported, op: gte, value: 0.7 }], then: hallucinated }
  - { when: [{ q: numbers, op: gte, value: 0.7 }], then: hallucinated }
  - { when: [{ q: entities, op: gte, value: 0.7 }], then: hallucinated }
  - when:
      - { q: contradiction, op: lte, value: 0.2 }
      - { q: unsupported, op: lte, value: 0.2 }
      - { q: numbers, op: lte, value: 0.2 }
      - { q: entities, op: lte, value: 0.2 }
    then: grounded
fallback: review
