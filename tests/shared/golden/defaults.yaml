# Every default, written out. What a criterion would inherit, and checksJudge, stay even when they equal it.
$schema: ./rubric.schema.json
id: defaults
name: Defaults
version: 1
description: null
metadata: {}
inputSchema: {}
scale: { type: numeric, min: 0.0, max: 10 }
defaultJudge: { type: decision, provider: typesafe, onLowConfidence: accept, options: {} }
checksJudge: { type: decision, provider: typesafe }
judges:
  model: { type: llm, provider: anthropic, samples: 1 }
  people: { type: human, raters: [], required: 1 }
  both: { type: panel, combine: mean, judges: [{ type: ref, ref: model }, { type: ref, ref: people }] }
  words: { type: benchmark, method: keywords, keywords: [a], mode: ratio, caseSensitive: false }
  shape: { type: benchmark, method: regex, pattern: a, negate: false }
  size: { type: benchmark, method: length, unit: words, max: 5, tolerance: 0.5 }
checks:
  - { id: safe, question: "Safe?", criteria: {}, expect: true, threshold: 0.5, action: flag }
criteria:
  - id: same
    name: As inherited
    weight: 1
    optional: false
    anchors: {}
    inputs: []
    scale: { type: numeric, min: 0, max: 10 }
    judge: { type: decision, provider: typesafe }
    rater: mean
  - { id: flag, name: Flag, threshold: 0.5, scale: { type: binary, labels: [no, yes] } }
  - { id: rank, name: Rank, scale: { type: ordinal, labels: [1, 2.50, true], values: [0, 1, 2] } }
aggregation:
  method: weighted_mean
  range: [0, 1]
  rater: mean
  normalize: [0, 100]
  missing: exclude
  gates: []
  grades: []
  precision: 2
