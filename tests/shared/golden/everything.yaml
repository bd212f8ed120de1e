# Every key of the format and every kind of judge, none at its default.
id: everything
name: Everything
version: "2.10"
description: Uses every key
language: en
context: A support reply
metadata: { owner: support, x-team: [1, null, {}] }
scale: { type: numeric, min: 1, max: 5, step: 0.5 }
defaultJudge: { type: decision, provider: local }
checksJudge: { type: decision, model: screen-1 }
inputSchema: { type: object, properties: {}, required: [stars] }
judges:
  careful:
    type: decision
    id: first
    provider: openrouter
    model: jev-1
    baseUrl: https://models.example/v1
    apiKeyEnv: MODEL_KEY
    instructions: Be strict
    minConfidence: 0.7
    onLowConfidence: human
    escalateTo: { type: llm, model: large-1 }
    options: { seed: 1, x-trace: true }
  writer:
    type: llm
    provider: openai
    model: small-1
    effort: high
    instructions: Quote it
    samples: 3
    baseUrl: https://llm.example
    apiKeyEnv: LLM_KEY
    options: { temperature: 0 }
  people: { type: human, raters: [ana, bo, cy], required: 2, instructions: Read twice }
  jury:
    type: panel
    combine: median
    judges: [{ type: ref, ref: careful }, { type: llm, id: second, model: small-2 }]
  words: { type: benchmark, method: keywords, keywords: [sorry, refund], mode: all, caseSensitive: true }
  shape: { type: benchmark, method: regex, pattern: '\d+', flags: i, perMatch: 0.25, negate: true }
  size: { type: benchmark, method: length, unit: chars, min: 10, max: 500, tolerance: 0.2 }
  stars: { type: benchmark, method: jsonpath, path: a.0.b, input: form, map: { good: 1 }, range: [1, 5] }
  ratio: { type: benchmark, method: formula, expression: words / 100 }
  close: { type: benchmark, method: similarity, reference: Thank you, threshold: 0.8 }
  own: { type: benchmark, method: http, url: "https://score.example", headers: { X-Team: help }, apiKeyEnv: OWN_KEY }
checks:
  - id: spam
    question: Is it spam?
    criteria: { true: Sells something, false: Does not }
    expect: false
    threshold: 0.3
    action: abort
    message: Spam
criteria:
  - id: tone
    name: Tone
    description: How it sounds
    group: Style
    weight: 2
    anchors: { 1: Rude, 5.0: Warm }
    judge: [{ type: ref, ref: jury }, { type: human, required: 2 }]
    rater: trimmed_mean
    optional: true
    inputs: [reply]
  - id: depth
    name: Depth
    levels: [{ value: 1, label: Thin, description: One line }, { value: 5, description: Thorough }]
  - id: topic
    name: Topic
    choices: { x-ray: Scans, billing: null }
    values: { x-ray: 1, billing: 5 }
  - id: solved
    name: Solved
    scale: { type: binary, labels: [open, closed] }
    threshold: 0.6
    judge: { type: decision, model: jev-2 }
  - id: risk
    name: Risk
    scale: { type: ordinal, labels: [high, low], values: [-1, 3] }
aggregation:
  method: formula
  formula: tone_n + topic_p_billing
  range: [0, 2]
  rater: median
  normalize: [1, 10]
  missing: zero
  gates: [{ criterion: tone, min: 2, max: 5, message: Too rude }]
  grades: [{ label: good, min: 7 }]
  passThreshold: 6
  precision: 1
