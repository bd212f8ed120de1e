name: Examples
checks:
  - id: rude
    question: Is it rude?
    examples:
      true: [Go away]
      "No": ["  Thank you  "]
criteria:
  - id: team
    name: Which team?
    choices: [billing, delivery, other]
    examples:
      delivery: ["Where is my parcel?", It never came, "Where is my parcel?"]
      Billing:
        - |
          I was charged twice
      other: []
  - id: urgency
    name: How urgent?
    scale: {type: ordinal, labels: [low, high]}
    examples:
      1: [The site is down]
      LOW: [404]
  - id: quality
    name: How good?
    examples:
      7.50: [Nearly right]
