name: RAG answer
description: >-
  Grades an answer from a documentation assistant. Takes the `question`, the `retrieval` (JSON) and the `answer`.
context: An assistant answered a question about a backup product, and was told to use only the retrieved passages.

inputSchema:
  type: object
  required: [passages, topScore]
  properties:
    passages:
      type: array
      items:
        type: object
        required: [n, text]
        properties:
          n: { type: integer, minimum: 1 }
          text: { type: string, minLength: 1 }
    topScore: { type: number, minimum: 0, maximum: 1 }

criteria:
  - id: grounded
    name: Is supported by the passages
    description: Judge against the passages alone. Saying that they do not hold the answer is a supported claim.
    scale: { type: numeric, min: 0, max: 3, step: 1 }
    levels:
      - { value: 0, label: contradicted, description: A claim contradicts the passages }
      - { value: 1, label: invented, description: The main claim is not in the passages }
      - { value: 2, label: embellished, description: "The main claim is in the passages, but a detail is not" }
      - { value: 3, label: supported, description: Every claim is in the passages }
    rater: median
    judge:
      type: llm
      provider: anthropic
      model: claude-sonnet-5-6
      samples: 3
      instructions: Quote the part of the answer that has the least support.
  - id: response
    name: How the answer treats the question
    x-lint-ignore: no-none-option # Any answer is one of these.
    choices:
      full: Answers all that was asked
      partial: Answers some of what was asked
      fair_refusal: Declines, and the passages do not hold the answer
      needless_refusal: Declines, though the passages hold the answer
      off_topic: Answers another question
    scale: { type: numeric, min: 0, max: 1 }
    values: { full: 1, partial: 0.5, fair_refusal: 1, needless_refusal: 0, off_topic: 0 }
    judge: { type: decision, provider: cloudflare, model: clef-flash }
  - id: cites
    name: Cites a passage, as in [1]
    scale: { type: binary }
    inputs: [answer]
    judge: { type: benchmark, method: regex, pattern: '\[\d+\]' }
  - id: retrieval
    name: The retriever's best score
    description: Shown to tell a bad search from a bad answer. It is no part of the total.
    weight: 0
    scale: { type: numeric, min: 0, max: 1 }
    judge: { type: benchmark, method: jsonpath, input: retrieval, path: topScore, range: [0, 1] }

aggregation:
  # A product, so that a complete answer cannot make up for an invented one. A fair refusal has nothing to cite.
  method: formula
  formula: "grounded_n * response_n * (cites or response_fair_refusal ? 1 : 0.7)"
  passThreshold: 75
