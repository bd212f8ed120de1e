"""Lint rules on what a judge can answer with: options, levels and evidence sentences."""

import re
from collections.abc import Iterator

from verdict_client.lint.findings import Violation
from verdict_client.lint.questions import WrittenQuestion, judges_reached_from
from verdict_shared.rubric.judges import DecisionJudge
from verdict_shared.rubric.levels import criterion_levels
from verdict_shared.rubric.schema import Choice, Rubric

_CATCH_ALL = (
    r"others?|otherwise|none|neither|nothing|unknown|unclear|unsure|uncertain|undetermined|unspecified|unrelated"
    r"|uncategori[sz]ed|unclassified|misc|miscellaneous|n ?a$|not (applicable|sure|listed|stated|clear)|no match"
)
_CATCH_ALL_PHRASE = (
    r"none of (these|those|them|the)|(any|some|every)thing else|(any|all|no) others?|(does ?n.?t|does not) fit"
    r"|(cannot|can ?t|can not) (tell|say|be determined)|not enough (information|evidence)|fits? no(ne)?"
)
_CATCH_ALL_ID = re.compile(rf"\b({_CATCH_ALL}|{_CATCH_ALL_PHRASE}|else|catch ?all|fallback|neutral|tie)\b")
# "Shares other people's data" is not a catch-all, so a single word counts only at the start.
_CATCH_ALL_DESCRIPTION = re.compile(rf"^({_CATCH_ALL})\b|\b({_CATCH_ALL_PHRASE})\b|\b(is|are) (unclear|unknown)$")
_OPPOSITES = ({"yes", "no"}, {"true", "false"}, {"pass", "fail"})
_NEGATIONS = ("not ", "no ", "non ", "non", "un", "in", "ir", "im")

_FILLER = re.compile(r"\b(levels?|scores?|ratings?|grades?|points?|stars?|out|of)\b")
_EXPLAINED_NUMBER = re.compile(r"\d ?(=|:|\(|[-\u2013\u2014] |means |is |for |if )\s?[^\W\d]")


def no_none_option(question: WrittenQuestion) -> Iterator[Violation]:
    """The local model picks the nearest option, and nothing is near "other". It has `minConfidence` for that."""
    options = question.criterion.choices
    if (
        options
        and not question.asks_only_local
        and not any(map(is_catch_all, options))
        and not _has_opposites({_normalize(each.id) for each in options})
    ):
        yield Violation(
            "no-none-option",
            (*question.path, "choices"),
            'no option means "none of these", so an input that fits none still gets one',
            "add an option such as `other`",
        )


def is_catch_all(option: Choice) -> bool:
    meaning = _normalize(option.description or "")
    return bool(_CATCH_ALL_ID.search(_normalize(option.id)) or _CATCH_ALL_DESCRIPTION.search(meaning))


def _has_opposites(ids: set[str]) -> bool:
    """Whether two options are opposites, which between them cover every input."""
    return any(pair <= ids for pair in _OPPOSITES) or any(no + each in ids for each in ids for no in _NEGATIONS)


def bare_levels(question: WrittenQuestion) -> Iterator[Violation]:
    criterion = question.criterion
    if question.kind != "score" or not question.asks_a_model or len(criterion.examples) > 1:
        return
    asked = " ".join(question.wording.values()).lower()
    if "how many" in asked or len(_EXPLAINED_NUMBER.findall(asked)) > 1:
        return  # the numbers are a count, or the question says what they mean
    levels = criterion_levels(criterion, question.scale)
    # Two described levels give the others their direction and their spacing.
    if sum(_is_described(f"{level.label or ''} {level.description}") for level in levels) < 2:
        yield Violation(
            "bare-levels",
            (*question.path, "levels") if criterion.levels else question.path,
            "the levels are bare numbers, so the model must guess what each one means",
            "say what earns each level, in `levels` or `anchors`",
        )


def _is_described(level: str) -> bool:
    return any(map(str.isalpha, _FILLER.sub("", level.lower())))


def unused_evidence(rubric: Rubric) -> Iterator[Violation]:
    for index, each in enumerate(rubric.criteria):
        if each.evidence and not any(isinstance(judge, DecisionJudge) for judge in judges_reached_from(rubric, each)):
            yield Violation(
                "unused-evidence",
                ("criteria", index, "evidence"),
                "only a decision model picks a sentence, and none judges this criterion",
                "remove `evidence`, or use a decision judge",
            )


def _normalize(text: str) -> str:
    """`noneOfThese` and `None-of-these!` are both `none of these`."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text))).lower()
