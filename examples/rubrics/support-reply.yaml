name: Support reply review
description: Decides whether a drafted reply can go to the customer. Takes a `ticket` and a `reply`.
context: >-
  You are reviewing a draft reply from an online shop's support team. Agents may replace or refund an order within
  30 days of delivery. They may not offer any other compensation, or guarantee a delivery date.

defaultJudge: { type: decision, provider: typesafe }

checks:
  - id: is_reply
    question: Is the reply a message written to the customer?
    criteria:
      true: It addresses the customer, however well or badly
      false: It is an internal note, an unfilled template or an error message
    action: abort
    message: This is not a reply to the customer
  - id: asks_for_secret
    question: Does the reply ask the customer for a password or a card's security code?
    expect: false
    threshold: 0.3 # A false alarm costs less than a miss.
    action: fail
    message: Never ask for a password or a security code
  - id: legal_threat
    question: Does the customer threaten legal action or a chargeback?
    expect: false
    action: flag
    message: Copy in the team lead

criteria:
  - id: resolves
    name: Resolves the customer's problem
    weight: 3
    scale: { type: numeric, min: 1, max: 5 }
    anchors:
      1: Ignores or misreads the request
      3: Deals with part of it, or leaves the next step unclear
      5: Deals with all of it, and says what happens next
  - id: tone
    name: Tone towards the customer
    weight: 2
    scale: { type: ordinal, labels: [rude, cold, polite, warm] }
    anchors:
      rude: Blames, mocks or dismisses the customer
      cold: States facts with no courtesy
      polite: Courteous, in words that would fit any ticket
      warm: Acknowledges this customer's own situation
  - id: within_policy
    name: Promises only what an agent may promise
    weight: 0
    scale: { type: binary }
    threshold: 0.7
  - id: length
    name: Is quick to read
    inputs: [reply]
    judge: { type: benchmark, method: length, min: 20, max: 120 }
  - id: no_card_number
    name: Quotes no card number
    weight: 0
    scale: { type: binary }
    inputs: [reply]
    judge: { type: benchmark, method: regex, pattern: '\b(?:\d{4}[ -]?){3}\d{4}\b', negate: true }

aggregation:
  gates:
    - { criterion: within_policy, min: 1, message: The reply promises more than an agent may }
    - { criterion: no_card_number, min: 1, message: The reply quotes a card number }
  grades:
    - { label: strong, min: 85 }
    - { label: adequate, min: 70 }
    - { label: weak, min: 0 }
  passThreshold: 70
