"""Benchmarks over the text of the inputs."""

import math
import re
import unicodedata
from collections import Counter
from typing import TYPE_CHECKING

from verdict_client.engine.inputs.evidence import Evidence
from verdict_client.engine.matching import Matcher
from verdict_client.records import Answer
from verdict_shared.rubric.judges import KeywordsBenchmark, LengthBenchmark, RegexBenchmark, SimilarityBenchmark

if TYPE_CHECKING:
    import regex

_WORD = re.compile(r"\w+")


def judge_keywords(judge: KeywordsBenchmark, evidence: Evidence) -> Answer:
    def spelling(text: str) -> str:
        text = text.replace("\xa0", " ").replace("\u202f", " ")  # spaces that only keep a line from breaking
        return unicodedata.normalize("NFC", text if judge.case_sensitive else text.casefold())

    text = spelling(evidence.text)
    hits = sum(spelling(keyword) in text for keyword in judge.keywords)
    total = len(judge.keywords)
    value = {"ratio": hits / total, "all": hits == total, "any": hits > 0}[judge.mode]
    return Answer(value=float(value), detail=f"{hits} of {total} keywords")


def judge_regex(judge: RegexBenchmark, evidence: Evidence, pattern: "regex.Pattern[str]", matcher: Matcher) -> Answer:
    per_match = judge.per_match or 1.0
    enough = math.ceil(min(1 / per_match, 2**31))
    count = matcher.count(pattern, evidence.text, at_most=enough)
    value = min(1.0, count * per_match)
    detail = f"{count or 'no'}{' or more' * (count == enough)} match{'es' * (count > 1 or count == enough)}"
    return Answer(value=1 - value if judge.negate else value, detail=detail)


def judge_length(judge: LengthBenchmark, evidence: Evidence) -> Answer:
    length = evidence.counts[judge.unit]
    detail = f"{length} {judge.unit.removesuffix('s') if length == 1 else judge.unit}"
    low, high = judge.min or 0.0, math.inf if judge.max is None else judge.max
    distance = max(low - length, length - high)
    if distance <= 0:
        return Answer(value=1.0, detail=detail)
    slack = (low if judge.max is None else high - low) * judge.tolerance
    return Answer(value=1 - distance / slack if distance < slack else 0.0, detail=detail)


def judge_similarity(judge: SimilarityBenchmark, evidence: Evidence) -> Answer:
    ours, theirs = _word_counts(evidence.text), _word_counts(judge.reference)
    shared = sum(count * ours[word] for word, count in theirs.items())
    # Rounded so that a cosine of exactly one half reaches a threshold of 0.5.
    cosine = round(shared / (math.hypot(*ours.values()) * math.hypot(*theirs.values())), 12) if shared else 0.0
    value = cosine if judge.threshold is None else float(cosine >= judge.threshold)
    return Answer(value=value, detail=f"cosine {cosine:.3f}")


def _word_counts(text: str) -> Counter[str]:
    return Counter(_WORD.findall(unicodedata.normalize("NFC", text.lower())))
