"""Judges an LLM call, and ranks the templates that could take over its decision. It stores nothing."""

import functools
from collections.abc import Iterable
from importlib.resources import files
from math import ceil
from typing import Literal, cast

from verdict_client.authoring.templates import Template, list_templates, template_version
from verdict_client.engine.cost.meter import current_meter
from verdict_client.engine.direct import parse_judge
from verdict_client.engine.dispatch import Dispatcher, ask_judges
from verdict_client.engine.inputs.reading import read_inputs
from verdict_client.engine.permissions import OWN_INPUTS, Permissions
from verdict_client.engine.plan import judging_plan
from verdict_client.engine.preflight import find_blockers
from verdict_client.engine.providers.lookup import parse_model
from verdict_client.engine.scoring.evaluation import score_answers
from verdict_client.engine.slots import ModelChoice
from verdict_client.judging.rank import ITEMS_IN_A_REQUEST, LEVELS, MAX_QUERY_CHARS, rank_items
from verdict_client.judging.records import RankedItem, RankedItems
from verdict_client.records import Evaluation, Fault, Model, Record, new_id
from verdict_client.records.usage import Usage
from verdict_client.swap.masking import mask_secrets
from verdict_shared.errors import InvalidInput, NotAllowed, TooLarge, VerdictError
from verdict_shared.rubric.frozen import Version, freeze
from verdict_shared.rubric.reading import read_rubric

MAX_CHARS = 20_000
MAX_SUGGESTIONS = 3
MODEL_FAILED = "judge_failed"

# As in the rubric's rules, a probability between these is a doubt.
_SURE_NO, _SURE_YES = 0.3, 0.7
_USAGE_CHARS_IN_QUERY = 2_000
_FIT = "The query shows a call to a model, and the item is a rubric. How much of the call's decision does it make?"

SwapVerdict = Literal["swap", "split", "keep"]


class Suggestion(Record, frozen=True, kw_only=True):
    """A template to start from. `slug` is its name under /api/v1, and `score` its fit, from 0 to 1."""

    template: str
    slug: str
    title: str
    description: str | None
    score: float


class SwapAdvice(Record, frozen=True, kw_only=True):
    """`answers` are the probabilities that the call `decides` and `writes`. Unless `sure`, the verdict is the cautious
    one. `redacted` counts the secrets that were not sent.
    """

    verdict: SwapVerdict
    label: str
    sure: bool
    answers: dict[str, float]
    suggestions: tuple[Suggestion, ...]
    redacted: int
    judgments: int
    models: tuple[Model, ...]
    usage: Usage


def most_judgments() -> int:
    """One for the check, and one for each request that ranks templates."""
    return 1 + ceil(len(_candidates()) / ITEMS_IN_A_REQUEST)


def advise_swap(
    prompt: str, permissions: Permissions, *, usage: str | None = None, model: str | None = None
) -> SwapAdvice:
    """`prompt` is a prompt or the code around a call, and `usage` says how its reply is used.

    A model's error raises, since half an answer would read as "keep" or as "no template fits".
    """
    if not prompt.strip():
        raise InvalidInput("There is no prompt to read. Give the prompt, or the code that makes the call.")
    if parse_judge(model).provider == "local":
        message = "The local model reads no question, so it cannot tell what a call is for. Choose another model."
        raise InvalidInput(message, code="model_cannot_rank")
    given = {"prompt": prompt.strip(), "usage": (usage or "").strip()}
    masked = {key: mask_secrets(_within_limit(key, text)) for key, text in given.items() if text}
    inputs = {key: each.text for key, each in masked.items()}

    with current_meter().admitting(most_judgments()):
        evaluation = _judge_call(inputs, permissions, model)
        ranked = None if evaluation.outcome == "keep" else _rank_templates(inputs, permissions, model)

    [outcome] = (each for each in _version().rubric.outcomes if each.key == evaluation.outcome)
    answers = {each.id: each.unsnapped for each in evaluation.criteria if each.unsnapped is not None}
    deciding = [answers["decides"]] if outcome.key == "keep" else answers.values()
    return SwapAdvice(
        verdict=cast(SwapVerdict, outcome.key),
        label=outcome.label or outcome.key,
        sure=not any(_SURE_NO < probability < _SURE_YES for probability in deciding),
        answers=answers,
        suggestions=tuple(_suggest(each) for each in (ranked.ranking if ranked else ()) if each.level != "irrelevant"),
        redacted=sum(each.hidden for each in masked.values()),
        judgments=most_judgments() if ranked else 1,
        models=tuple(sorted({*evaluation.models, *(ranked.models if ranked else ())})),
        usage=evaluation.usage + ranked.usage if ranked else evaluation.usage,
    )


def _within_limit(name: str, text: str) -> str:
    if len(text) > MAX_CHARS:
        raise TooLarge(f"The {name} is over the limit of {MAX_CHARS:,} characters. Give only the part about one call.")
    return text


def _judge_call(inputs: dict[str, str], permissions: Permissions, model: str | None) -> Evaluation:
    plan = judging_plan(_version(), None if model is None else ModelChoice(*parse_model(model)))
    for _, blocker in find_blockers(plan, permissions):
        if isinstance(blocker, NotAllowed):
            raise blocker
    answers = ask_judges(plan, read_inputs(inputs, OWN_INPUTS, _version().rubric.fields), permissions, Dispatcher())
    _raise_first(answers.faults.values())
    return score_answers(plan, answers, new_id("ev"))


def _rank_templates(inputs: dict[str, str], permissions: Permissions, model: str | None) -> RankedItems:
    usage = f"How the reply is used: {inputs['usage'][:_USAGE_CHARS_IN_QUERY]}\n\n" if "usage" in inputs else ""
    query = f"{usage}{inputs['prompt']}"[:MAX_QUERY_CHARS]
    items = [
        {"name": each.name, "purpose": each.description, "reads": each.fields, "outcomes": each.outcomes}
        for each in _candidates()
    ]
    ranked = rank_items(query, items, permissions, top_k=MAX_SUGGESTIONS, question=_FIT, model=model)
    _raise_first(each.error for each in ranked.unranked)
    return ranked


def _raise_first(faults: Iterable[Fault]) -> None:
    if fault := next(iter(faults), None):
        raise VerdictError(fault.message, code=MODEL_FAILED)


def _suggest(ranked: RankedItem) -> Suggestion:
    template = _candidates()[ranked.index]
    return Suggestion(
        template=template.name,
        slug=template.slug or template.name,
        title=template_version(template.name).rubric.name,
        description=template.description,
        score=round(ranked.score / (len(LEVELS) - 1), 4),
    )


@functools.cache
def _candidates() -> tuple[Template, ...]:
    """A variant would only repeat the template that it comes from."""
    return tuple(each for each in list_templates() if not each.variant_of)


@functools.cache
def _version() -> Version:
    return freeze(read_rubric(files(__package__).joinpath("rubric.yaml").read_bytes()))
