# For `verdict lines`, which puts each line or sentence of a text in the first field.
name: Draft sentence check
description: Marks the sentences of a draft that overclaim, repeat, stray, lack a source or are hard to read.
context: This is one sentence of a longer draft. Judge that sentence alone.

# A fixed release of the model, since an alias such as jev-latest can move under your thresholds.
defaultJudge: { type: decision, provider: typesafe, model: jev-1.13.0 }
scale: { type: binary }

fields:
  - { key: sentence, label: Sentence }
  - { key: before, label: The lines before it, required: false }
  - { key: audience, label: Who will read it, required: false }
  - { key: goal, label: What the draft is for, required: false }
  - { key: sources, label: What it may rely on, required: false }

# Add a question for each rule of your style guide, and name it in the rule that keeps a sentence.
criteria:
  - id: overclaims
    name: Does `sentence` claim more than anyone could show?
    anchors:
      yes: It makes a sweeping boast or an absolute promise, such as "the best ever" or "never fails"
      no: It is specific, measured or hedged, or it makes no claim

  - id: repeats
    name: Does `sentence` only repeat what `before` says?
    anchors:
      yes: It says an earlier point again, and adds nothing
      no: It adds something new, or no earlier lines are given

  - id: clarity
    name: How easy is `sentence` for `audience` to understand?
    description: If no audience is given, assume a general reader.
    scale: { type: numeric, min: 0, max: 2, step: 1 }
    levels:
      - { value: 0, label: obscure, description: Jargon or tangled grammar hides what it means }
      - { value: 1, label: laboured, description: It is wordy or needs a second reading }
      - { value: 2, label: clear, description: It is plain at the first reading }

  - id: unsourced
    name: Does `sentence` state a fact that `sources` does not back?
    anchors:
      yes: It gives a figure, a feature or an event that the sources lack or contradict
      no: The sources back it, it states no fact, or no sources are given

  - id: strays
    name: Is `sentence` of no use to `goal`?
    anchors:
      yes: It is an aside that brings the reader no nearer to the goal
      no: It serves the goal, if only as a greeting or a link between points, or no goal is given

aggregation: { method: formula, formula: "min(clarity_n, 1 - max(overclaims, repeats, unsourced, strays))" }

outcomes:
  - { key: keep, label: Keep it, tone: pass }
  - { key: rewrite, label: Rewrite it, tone: flag }
  - { key: cut, label: Cut it, tone: fail }
  - { key: review, label: A person decides, tone: flag, review: true }

# Between a rule that objects and the rule that keeps, the model is unsure. Narrow that band to review less.
rules:
  - { when: [{ q: repeats, op: gte, value: 0.7 }], then: cut }
  - { when: [{ q: strays, op: gte, value: 0.7 }], then: cut }
  - { when: [{ q: unsourced, op: gte, value: 0.7 }], then: rewrite }
  - { when: [{ q: overclaims, op: gte, value: 0.7 }], then: rewrite }
  - { when: [{ q: clarity, op: lt, value: 1.3 }], then: rewrite }
  - when:
      - { q: repeats, op: lte, value: 0.3 }
      - { q: strays, op: lte, value: 0.3 }
      - { q: unsourced, op: lte, value: 0.3 }
      - { q: overclaims, op: lte, value: 0.3 }
      - { q: clarity, op: gte, value: 1.5 }
    then: keep
fallback: review
