"""The format's limits, in addition to the size and nesting limits of every document.

A release may raise one but never lower it, or stored versions would stop opening.
"""

MAX_CRITERIA = 500
MAX_LEVELS = 10
MAX_OPTIONS = 255
MAX_SAMPLES = 25
MAX_FIELDS = 100
MAX_OUTCOMES = 255
MAX_RULES = 500
# Per rule.
MAX_CONDITIONS = 50

# Per criterion or check.
MAX_EXAMPLES = 12_000
# Per rubric. A megabyte holds ten times as many tiny ones, which would take the local model many minutes to learn.
MAX_TOTAL_EXAMPLES = 20_000
MAX_EXAMPLE_CHARS = 20_000

# One judge, or one criterion's list, with panels and refs written out. Refs can otherwise multiply like YAML aliases.
MAX_JUDGES = 100

MAX_FORMULA_CHARS = 20_000
MAX_FORMULA_NESTING = 64
MAX_TOTAL_FORMULA_CHARS = 200_000

# All of a rubric's patterns with their counted repeats written out, which is what compiling them costs.
MAX_PATTERN_CHARS = 100_000

# Values in `inputSchema`, and the subschemas that its `$ref`s may apply to one value.
MAX_SCHEMA_VALUES = 3_000
# Each `$id` is joined to the one around it, so a long one is paid for many times.
MAX_SCHEMA_ID_CHARS = 300
