"""Who or what answers a criterion."""

from __future__ import annotations

from typing import Annotated, Any, ClassVar, Literal

from msgspec import Meta, field

from verdict_shared.documents.sections import Proportion, Range, Section, Text
from verdict_shared.rubric.limits import MAX_SAMPLES

Count = Annotated[int, Meta(ge=1)]
Variable = Annotated[
    str,
    Meta(
        pattern=r"^[A-Za-z_][A-Za-z0-9_]*$(?!\n)",
        description="the name of an environment variable, such as MY_API_KEY (never the key itself)",
    ),
]


class BaseJudge(Section, frozen=True, kw_only=True):
    id: Text | None = None


class ModelJudge(BaseJudge, frozen=True, kw_only=True):
    model: Text | None = None
    base_url: Text | None = None
    api_key_env: Variable | None = None
    instructions: str | None = None
    options: dict[str, Any] = field(default_factory=dict)


class DecisionJudge(ModelJudge, frozen=True, kw_only=True, tag="decision"):
    """A decision model, which answers with probabilities."""

    list_shorthands: ClassVar[dict[str, tuple[str, str]]] = {"escalateTo": ("human", "raters")}

    provider: Text = "typesafe"
    min_confidence: Proportion | None = None
    on_low_confidence: Literal["accept", "human", "error"] = "accept"
    escalate_to: Judge | None = None


class LlmJudge(ModelJudge, frozen=True, kw_only=True, tag="llm"):
    """A generative model, which gives a rationale and quotes."""

    provider: Literal["anthropic", "openai"] = "anthropic"
    effort: Text | None = None
    samples: Annotated[int, Meta(ge=1, le=MAX_SAMPLES)] = 1


class HumanJudge(BaseJudge, frozen=True, kw_only=True, tag="human"):
    """People. With no `raters`, anyone may rate."""

    raters: tuple[Text, ...] = ()
    required: Count = 1
    instructions: str | None = None


class PanelJudge(BaseJudge, frozen=True, kw_only=True, tag="panel"):
    """Several judges whose normalised scores are combined into one rating."""

    judges: Annotated[tuple[Judge, ...], Meta(min_length=1)]
    combine: Literal["mean", "median", "min", "max", "majority"] = "mean"


class RefJudge(BaseJudge, frozen=True, kw_only=True, tag="ref"):
    """One of the rubric's named `judges`."""

    ref: Text


class KeywordsBenchmark(BaseJudge, frozen=True, kw_only=True, tag="benchmark:keywords"):
    """Counts which of the keywords occur in the text."""

    keywords: Annotated[tuple[Text, ...], Meta(min_length=1)]
    mode: Literal["ratio", "all", "any"] = "ratio"
    case_sensitive: bool = False


class RegexBenchmark(BaseJudge, frozen=True, kw_only=True, tag="benchmark:regex"):
    """1 when the pattern matches the text, or `perMatch` for each match."""

    pattern: Text
    flags: str | None = None
    per_match: Annotated[float, Meta(gt=0)] | None = None
    negate: bool = False


class LengthBenchmark(BaseJudge, frozen=True, kw_only=True, tag="benchmark:length"):
    """1 when the text's length is within bounds, falling to 0 outside them."""

    unit: Literal["words", "chars", "lines"] = "words"
    min: Annotated[float, Meta(ge=0)] | None = None
    max: Annotated[float, Meta(ge=0)] | None = None
    tolerance: Annotated[float, Meta(ge=0)] = 0.5


class JsonPathBenchmark(BaseJudge, frozen=True, kw_only=True, tag="benchmark:jsonpath"):
    """Reads one value from a JSON input."""

    path: Text
    input: Text | None = None
    map: dict[str, Proportion] = field(default_factory=dict)
    range: Range | None = None


class FormulaBenchmark(BaseJudge, frozen=True, kw_only=True, tag="benchmark:formula"):
    """A formula over the text's counts and the numbers in JSON inputs."""

    expression: Text


class SimilarityBenchmark(BaseJudge, frozen=True, kw_only=True, tag="benchmark:similarity"):
    """The cosine between the word counts of the text and of a reference."""

    reference: Text
    threshold: Proportion | None = None


class HttpBenchmark(BaseJudge, frozen=True, kw_only=True, tag="benchmark:http"):
    """Asks a scoring endpoint of your own."""

    url: Text
    headers: dict[str, str] = field(default_factory=dict)
    api_key_env: Variable | None = None


Benchmark = (
    KeywordsBenchmark
    | RegexBenchmark
    | LengthBenchmark
    | JsonPathBenchmark
    | FormulaBenchmark
    | SimilarityBenchmark
    | HttpBenchmark
)
Judge = DecisionJudge | LlmJudge | HumanJudge | PanelJudge | RefJudge | Benchmark


def is_local_judge(judge: Judge) -> bool:
    return isinstance(judge, DecisionJudge) and judge.provider == "local"
