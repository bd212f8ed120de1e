"""The format of an Evally judge, as far as it is known. An unknown key is an error that names it."""

from typing import Annotated, Any

from msgspec import Meta, field

from verdict_shared.documents.sections import Section, Text
from verdict_shared.rubric.limits import MAX_CRITERIA, MAX_FIELDS, MAX_LEVELS, MAX_OPTIONS, MAX_OUTCOMES, MAX_RULES
from verdict_shared.rubric.outcomes import Outcome, Rule
from verdict_shared.rubric.schema import Field, Identifier

VERSION = 1
# Verdict's own addition to a judge or a question: the keys of a rubric or a criterion that the format has no place for.
EXTRA = "x-verdict"

OptionName = Annotated[str, Meta(min_length=1, max_length=100)]


class JudgeField(Field, frozen=True, kw_only=True):
    """`long` only sizes a text box, so the import ignores it."""

    long: bool = False


class EvallyOption(Section, frozen=True, kw_only=True):
    """The key that names an option is not documented, so the usual ones are all accepted."""

    shorthand = ("key", "description")

    key: OptionName | None = None
    id: OptionName | None = None
    value: OptionName | None = None
    label: str | None = None
    description: str | None = None


class BaseQuestion(Section, frozen=True, kw_only=True):
    key: Identifier
    label: str | None = None
    ask: Text
    evidence: Any = None
    extra: dict[str, Any] = field(default_factory=dict, name=EXTRA)


class YesNo(BaseQuestion, frozen=True, kw_only=True, tag="yes_no"):
    pass


class Score(BaseQuestion, frozen=True, kw_only=True, tag="score"):
    levels: Annotated[tuple[Text, ...], Meta(min_length=2, max_length=MAX_LEVELS)]


class PickOne(BaseQuestion, frozen=True, kw_only=True, tag="choice"):
    options: Annotated[tuple[EvallyOption, ...], Meta(min_length=2, max_length=MAX_OPTIONS)]


Question = YesNo | Score | PickOne


class EvallyJudge(Section, frozen=True, kw_only=True):
    v: int
    fields: Annotated[tuple[JudgeField, ...], Meta(max_length=MAX_FIELDS)] = ()
    questions: Annotated[tuple[Question, ...], Meta(min_length=1, max_length=MAX_CRITERIA)]
    outcomes: Annotated[tuple[Outcome, ...], Meta(max_length=MAX_OUTCOMES)] = ()
    rules: Annotated[tuple[Rule, ...], Meta(max_length=MAX_RULES)] = ()
    fallback: Text | None = None
    extra: dict[str, Any] = field(default_factory=dict, name=EXTRA)
