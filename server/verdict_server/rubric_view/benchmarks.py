"""Describes the judges that compute a result from 0 to 1."""

from collections.abc import Iterator

from verdict_server.rubric_view.records import Fact
from verdict_server.rubric_view.wording import as_json, limits, span, stated
from verdict_shared.documents.sections import show_number
from verdict_shared.rubric import judges
from verdict_shared.rubric.rule_text import quoted
from verdict_shared.terminal import escape_line

KINDS = {
    judges.KeywordsBenchmark: "a search for keywords",
    judges.RegexBenchmark: "a search for a pattern",
    judges.LengthBenchmark: "a measure of length",
    judges.JsonPathBenchmark: "a value in a JSON input",
    judges.FormulaBenchmark: "a formula",
    judges.SimilarityBenchmark: "its likeness to a text",
    judges.HttpBenchmark: "a scoring service",
}
_KEYWORD_RESULTS = {
    "ratio": "The share of the keywords that it has.",
    "all": "1 if it has all of the keywords, and otherwise 0.",
    "any": "1 if it has any of the keywords, and otherwise 0.",
}
# `g` and `u` change nothing.
_FLAGS = {
    "i": "letter case is ignored",
    "m": "^ and $ match on each line",
    "s": "a dot also matches a line break",
    "x": "spaces and comments in the pattern are ignored",
}


def benchmark_facts(judge: judges.Benchmark) -> Iterator[Fact]:
    match judge:
        case judges.KeywordsBenchmark():
            yield Fact("Keywords", ", ".join(map(quoted, judge.keywords)))
            yield Fact("Letter case", "matched exactly" if judge.case_sensitive else "ignored", "value")
            yield Fact("Result", _KEYWORD_RESULTS[judge.mode])
        case judges.RegexBenchmark():
            yield from _pattern_facts(judge)
        case judges.LengthBenchmark():
            yield from _length_facts(judge)
        case judges.JsonPathBenchmark():
            yield from _json_facts(judge)
        case judges.FormulaBenchmark():
            yield Fact("Formula", judge.expression, "code", "A result outside 0 to 1 counts as the nearer of the two.")
        case judges.SimilarityBenchmark():
            yield Fact("Text", judge.reference)
            likeness = "the cosine of the two texts' word counts"
            if judge.threshold is None:
                yield Fact("Result", f"From 0 to 1: {likeness}.")
            else:
                yield Fact("Result", f"1 if {likeness} is at least {show_number(judge.threshold)}, and otherwise 0.")
        case judges.HttpBenchmark():
            yield from endpoint_facts(judge.url, judge.api_key_env)
            yield from stated("Headers", as_json(judge.headers) if judge.headers else None, "code")


def endpoint_facts(url: str | None, key_variable: str | None) -> Iterator[Fact]:
    yield from stated("Inputs are sent to", url, "code")
    yield from stated("Key is read from", key_variable, "code")


def _pattern_facts(judge: judges.RegexBenchmark) -> Iterator[Fact]:
    yield Fact("Pattern", escape_line(judge.pattern), "code")
    flags = [f"{meaning} ({flag})" for flag, meaning in _FLAGS.items() if flag in (judge.flags or "")]
    yield from stated("Flags", "; ".join(flags))
    if judge.per_match is None:
        result = "0 if it matches, and otherwise 1." if judge.negate else "1 if it matches, and otherwise 0."
    else:
        each = f"{show_number(judge.per_match)} for each match"
        result = f"1, less {each}, down to 0." if judge.negate else f"{each}, up to 1."
    yield Fact("Result", result)


def _length_facts(judge: judges.LengthBenchmark) -> Iterator[Fact]:
    unit = judge.unit.replace("chars", "characters")
    low, high = (None if bound is None else show_number(bound) for bound in (judge.min, judge.max))
    yield Fact("Length that gives 1", f"{limits(low, high) or 'any number of'} {unit}", "value")
    width = judge.min or 0.0 if judge.max is None else judge.max - (judge.min or 0.0)
    slack = width * judge.tolerance
    fall = f"falls evenly to 0 over {slack:.12g} {unit}" if slack else "is 0"
    yield Fact("Tolerance", show_number(judge.tolerance), "value", f"Outside that length, the result {fall}.")


def _json_facts(judge: judges.JsonPathBenchmark) -> Iterator[Fact]:
    yield Fact("Path", escape_line(judge.path), "code")
    yield Fact("Input", quoted(judge.input) if judge.input else "the first that is JSON", "value")
    results = [f"{quoted(value)} gives {show_number(result)}" for value, result in judge.map.items()]
    results.append(f"{'otherwise ' * bool(results)}true gives 1, and false 0")
    if judge.range:
        results.append(f"a number from {span(judge.range)} gives 0 to 1")
    elif not judge.map:
        results.append("a number from 0 to 1 stands as it is")
    yield Fact("Result", "; ".join(results))
