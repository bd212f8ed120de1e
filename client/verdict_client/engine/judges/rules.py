"""The benchmarks that need no call."""

from verdict_client.engine.inputs.evidence import Evidence
from verdict_client.engine.judges.data import judge_formula, judge_jsonpath
from verdict_client.engine.judges.text import judge_keywords, judge_length, judge_regex, judge_similarity
from verdict_client.engine.matching import Matcher
from verdict_client.engine.plan import Plan
from verdict_client.records import Answer
from verdict_shared.rubric.judges import (
    FormulaBenchmark,
    JsonPathBenchmark,
    KeywordsBenchmark,
    LengthBenchmark,
    RegexBenchmark,
    SimilarityBenchmark,
)

Rule = KeywordsBenchmark | RegexBenchmark | LengthBenchmark | SimilarityBenchmark | JsonPathBenchmark | FormulaBenchmark


def judge_by_rule(judge: Rule, evidence: Evidence, plan: Plan, matcher: Matcher) -> Answer:
    match judge:
        case KeywordsBenchmark():
            return judge_keywords(judge, evidence)
        case RegexBenchmark():
            return judge_regex(judge, evidence, plan.patterns[judge], matcher)
        case LengthBenchmark():
            return judge_length(judge, evidence)
        case SimilarityBenchmark():
            return judge_similarity(judge, evidence)
        case JsonPathBenchmark():
            return judge_jsonpath(judge, evidence)
        case FormulaBenchmark():
            return judge_formula(judge, evidence)
