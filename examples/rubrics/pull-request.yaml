name: Pull request description
description: Tells whether a pull request is ready for a reviewer. Takes its `description` and its `diffstat` (JSON).
context: You are reading a pull request's description and a summary of its diff, as a reviewer new to the change.

judges:
  jev: { type: decision, provider: typesafe }
  clef: { type: decision, provider: cloudflare }
  gpt: { type: llm, provider: openai, model: gpt-6.2-sol, effort: low }
  # With the median of three vendors, one odd answer cannot block a merge.
  reviewers:
    type: panel
    combine: median
    judges:
      - { type: ref, ref: jev }
      - { type: ref, ref: clef }
      - { type: ref, ref: gpt }

defaultJudge: { type: ref, ref: reviewers }

criteria:
  - id: why
    name: Explains why the change is needed
    group: Description
    weight: 3
    inputs: [description]
    scale: { type: ordinal, labels: [absent, vague, clear] }
    anchors:
      absent: Gives no reason, or only a ticket's number
      vague: Gives a reason that would fit any change
      clear: Names the problem or the need
  - id: testing
    name: Says how it was tested
    group: Description
    weight: 2
    inputs: [description]
    scale: { type: ordinal, labels: [absent, claimed, repeatable] }
    anchors:
      absent: Reports no testing
      claimed: Says that it was tested, but not how
      repeatable: Names a test, a command or steps that a reviewer could repeat
  - id: risk_covered
    name: Any risky step comes with a way back
    group: Change
    weight: 0
    scale: { type: binary }
    anchors:
      no: It changes stored data or breaks an API, and does not say how to undo that
      yes: It does neither, or says how to undo it
    judge: { type: ref, ref: jev }
  - id: finished
    name: Is not marked as unfinished
    group: Description
    weight: 0
    inputs: [description]
    scale: { type: binary }
    judge: { type: benchmark, method: regex, pattern: '\b(WIP|TODO|do not merge)\b', flags: i, negate: true }
  - id: sections
    name: Keeps the template's headings
    group: Description
    inputs: [description]
    judge: { type: benchmark, method: keywords, keywords: ["## Why", "## Testing"] }
  - id: size
    name: Is small enough to review
    description: Full marks up to 400 changed lines, and none from 1,200.
    group: Change
    inputs: [diffstat]
    judge: { type: benchmark, method: formula, expression: "clamp(scale(added + removed, 400, 1200, 1, 0), 0, 1)" }

aggregation:
  gates:
    - { criterion: risk_covered, min: 1, message: Say how to undo this change }
    - { criterion: finished, min: 1, message: The description is marked as unfinished }
  passThreshold: 65
