"""Rules for `inputSchema`, and for the patterns there and in benchmarks."""

from verdict_shared.documents.report import Report
from verdict_shared.documents.sections import KeyPath
from verdict_shared.rubric.input_schema import schema_patterns, schema_problems
from verdict_shared.rubric.judges import RegexBenchmark
from verdict_shared.rubric.limits import MAX_PATTERN_CHARS
from verdict_shared.rubric.pattern_size import unrolled_size
from verdict_shared.rubric.patterns import PatternError, compile_pattern
from verdict_shared.rubric.schema import Rubric


def check_schema_and_patterns(rubric: Rubric, report: Report) -> None:
    patterns: list[tuple[KeyPath, str, str | None]] = [
        ((*path, "pattern"), judge.pattern, judge.flags)
        for path, judge in rubric.written_judges()
        if isinstance(judge, RegexBenchmark)
    ]
    if rubric.input_schema and report.readable(("inputSchema",)):
        problems = schema_problems(rubric.input_schema)
        for place, message in problems:
            report.add(("inputSchema", *place), message)
        if not problems:
            patterns += [(("inputSchema",), pattern, None) for pattern in schema_patterns(rubric.input_schema)]

    total = 0
    for path, pattern, flags in patterns:
        size = unrolled_size(pattern, flags)
        # A pattern that is too large by itself is refused below without being compiled, so it costs nothing.
        total += size if size <= MAX_PATTERN_CHARS else 0
        if total > MAX_PATTERN_CHARS:
            limit = f"{MAX_PATTERN_CHARS:,} characters"
            report.add(path, f"with their repeats written out, the rubric's patterns are over {limit}; repeat less")
            return
        try:
            compile_pattern(pattern, flags)
        except PatternError as error:
            report.add_unless_follow_on(path, error.message)
