# `verdict study ads` scores each brief with this rubric.
name: Ad brief scorer
description: Scores the brief for an ad on its hook, brand fit and survival odds, and checks its claims against product facts.
context: The brief describes an ad that has not been made yet. Take the facts as true, and use no knowledge of your own.

# A fixed release of the model, since an alias such as jev-latest can move under your thresholds.
defaultJudge: { type: decision, provider: typesafe, model: jev-1.13.0 }
scale: { type: numeric, min: 0, max: 3, step: 1 }

fields:
  - { key: brief, label: Brief }
  - { key: product_facts, label: Product facts }
  - { key: brand, label: Brand's voice and audience, required: false }
  - { key: playbook, label: What lasts in the category, required: false }

criteria:
  - id: hook
    name: How strongly would the opening in `brief` hold someone who is scrolling?
    levels:
      - { value: 0, label: absent, description: "It has no opening, or starts with the company's name and nothing more" }
      - { value: 1, label: generic, description: It could open an ad for any product }
      - { value: 2, label: specific, description: It names a real need or benefit of this product's buyer }
      - { value: 3, label: arresting, description: "It is specific, and makes the reader want the next line" }

  - id: brand_fit
    name: How well does `brief` suit `brand`?
    description: If no brand is given, go by the product that `product_facts` describes.
    levels:
      - { value: 0, label: clashes, description: Its tone or its audience is the opposite of the brand's }
      - { value: 1, label: loose, description: Nothing ties it to this brand }
      - { value: 2, label: fits, description: Its tone and its audience are the brand's }
      - { value: 3, label: distinctive, description: "It fits, and rests on what sets this brand apart" }

  - id: survival
    name: How likely is an ad made from `brief` to be kept running for months?
    description: Compare it with `playbook`. If none is given, look for a clear benefit, some proof and a next step.
    levels:
      - { value: 0, label: remote, description: It has none of what lasting ads have }
      - { value: 1, label: doubtful, description: "It has little of what lasting ads have, or it will soon be out of date" }
      - { value: 2, label: fair, description: It has most of what lasting ads have }
      - { value: 3, label: strong, description: It has all that lasting ads have }

  - id: claims_backed
    name: Is every claim about the product in `brief` backed by `product_facts`?
    scale: { type: binary }
    weight: 0
    evidence: brief
    anchors:
      yes: Each figure, feature and promise is in the facts or follows from them, or the brief makes no claim
      no: At least one claim is missing from the facts or goes beyond them

outcomes:
  - { key: ready, label: Make the ad, tone: pass }
  - { key: rework, label: Strengthen the brief, tone: flag }
  - { key: unbacked, label: A claim is not backed, tone: fail }
  - { key: review, label: A person decides, tone: flag, review: true }

# Between a rule that objects and the rule that accepts, the model is unsure. Narrow that band to review less.
rules:
  - { when: [{ q: claims_backed, op: lte, value: 0.3 }], then: unbacked }
  - { when: [{ q: hook, op: lt, value: 1.3 }], then: rework }
  - { when: [{ q: brand_fit, op: lt, value: 1.3 }], then: rework }
  - { when: [{ q: survival, op: lt, value: 1.3 }], then: rework }
  - when:
      - { q: claims_backed, op: gte, value: 0.8 }
      - { q: hook, op: gte, value: 1.7 }
      - { q: brand_fit, op: gte, value: 1.7 }
      - { q: survival, op: gte, value: 1.7 }
    then: ready
fallback: review
