# Where YAML 1.1, Python's own JSON or a careless sort would give other bytes.
name: "Café \"☕\"\t\u001f/"
version: 1.10
x-shared: &shared { name: Shared, weight: 0x10 }
criteria:
  - { <<: *shared, id: merged, weight: 0o10 }
aggregation: { normalize: false }
metadata:
  text: [yes, no, on, 2001-02-03, "1:30", 1_000, "1"]
  numbers: [1.0, -0.0, 1e3, 0.000001, 0.0000001, 9007199254740991, 010]
  ﬁ: sorts last in UTF-16
  😀: sorts before it
  1: one
  true: [True, ~]
