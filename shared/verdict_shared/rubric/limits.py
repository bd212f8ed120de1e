"""The format's limits, beside the size and nesting that every document keeps.

A release may raise one but never lower it, or stored versions would stop opening.
"""

MAX_CRITERIA = 500
MAX_LEVELS = 10
MAX_OPTIONS = 255

# One judge with its panels and refs written out. Refs can otherwise multiply like YAML aliases.
MAX_JUDGES = 100

MAX_FORMULA_CHARS = 20_000
MAX_FORMULA_NESTING = 64

# All of a rubric's patterns with their counted repeats written out, which is what compiling them costs.
MAX_PATTERN_CHARS = 200_000
