# For `verdict lines`, which puts each line or sentence of a text in the first field.
name: Audience reaction
description: Predicts how an audience takes each line of a speech, a script or a pitch.
context: This is one line of something longer. Answer as its audience would, having heard only the lines before it.

# A fixed release of the model, since an alias such as jev-latest can move under your thresholds.
defaultJudge: { type: decision, provider: typesafe, model: jev-1.13.0 }

fields:
  - { key: line, label: Line }
  - { key: before, label: The lines before it, required: false }
  - { key: audience, label: Who is listening, required: false }

criteria:
  - id: reaction
    name: What does `audience` mostly feel on hearing `line`?
    description: If no audience is given, assume the general public.
    choices:
      interested: They want to hear more
      amused: They smile or laugh
      moved: They feel warmth, pride or sympathy
      confused: They do not follow it
      doubtful: They do not believe it
      offended: They feel insulted or talked down to
      none_of_these: They feel nothing much, or something else

  - id: attention
    name: How closely is `audience` listening by the end of `line`?
    scale: { type: numeric, min: 0, max: 2, step: 1 }
    levels:
      - { value: 0, label: drifting, description: Their minds are elsewhere }
      - { value: 1, label: following, description: They listen politely }
      - { value: 2, label: gripped, description: They hang on the next word }

# A reaction is advice to a writer, so `mixed` sends nothing to the inbox.
outcomes:
  - { key: lands, label: It lands, tone: pass }
  - { key: flat, label: It falls flat, tone: flag }
  - { key: loses_them, label: It loses them, tone: fail }
  - { key: mixed, label: Hard to call, tone: flag }

rules:
  - { when: [{ q: reaction, op: conf_lt, value: 0.5 }], then: mixed }
  - { when: [{ q: reaction, op: is, value: confused }], then: loses_them }
  - { when: [{ q: reaction, op: is, value: doubtful }], then: loses_them }
  - { when: [{ q: reaction, op: is, value: offended }], then: loses_them }
  - { when: [{ q: reaction, op: is, value: none_of_these }], then: flat }
  - { when: [{ q: attention, op: conf_lt, value: 0.3 }], then: mixed }
  - { when: [{ q: attention, op: gte, value: 0.7 }], then: lands }
fallback: flat
