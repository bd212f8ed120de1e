name: Community grant screen
description: >-
  Shortlists applications for small grants. Models and rules do the sorting, and a committee rates the benefit.
  Takes the `proposal` and the `budget` (JSON).
context: >-
  The fund gives up to 5,000 to non-profit projects that are open to the neighbourhood. It does not fund businesses,
  party politics, or costs that have already been paid.

scale: { type: numeric, min: 1, max: 5 }

inputSchema:
  type: object
  required: [requested, items]
  properties:
    requested: { type: number, exclusiveMinimum: 0 }
    items: { type: object, minProperties: 1, additionalProperties: { type: number, minimum: 0 } }

judges:
  committee:
    type: human
    raters: [chair, treasurer, resident]
    required: 2
    instructions: Rate alone, before the meeting. Judge the project and not the writing. Skip any that you have a part in.
  screener:
    type: decision
    provider: openrouter
    minConfidence: 0.7
    onLowConfidence: human
    escalateTo: { type: human, raters: [chair] }

defaultJudge: { type: ref, ref: screener }

criteria:
  - id: eligible
    name: Is a kind of project that the fund supports
    description: Leave the amount aside.
    weight: 0
    scale: { type: binary, labels: [ineligible, eligible] }
  - id: theme
    name: The project's main theme
    inputs: [proposal]
    # With no `values`, a choice is recorded but not scored.
    choices: [environment, young people, older people, food, arts, other]
  - id: plan
    name: Has a plan that can be carried out
    anchors:
      1: Only a wish
      3: Says what will be done, but not all of who, where and when
      5: Says who does what, where and when, and the budget fits that
  - id: benefit
    name: Benefit to the neighbourhood
    weight: 2
    anchors:
      1: Helps mainly the applicant
      3: Pleasant for some residents
      5: Meets a need that it shows, and that nobody else meets
    judge: { type: ref, ref: committee }
  - id: within_limit
    name: Asks for no more than the limit
    weight: 0
    inputs: [budget]
    scale: { type: binary }
    judge: { type: benchmark, method: formula, expression: requested <= 5000 }

aggregation:
  missing: fail
  gates:
    - { criterion: eligible, min: 1, message: The fund does not support this kind of project }
    - { criterion: within_limit, min: 1, message: "The limit is 5,000" }
  grades:
    - { label: shortlist, min: 70 }
    - { label: discuss, min: 50 }
    - { label: decline, min: 0 }
  passThreshold: 50
