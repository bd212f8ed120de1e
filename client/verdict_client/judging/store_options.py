"""What a caller asks to have stored with an evaluation: its inputs, its metadata, and a chance of being audited."""

import json
import random
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from verdict_client.engine.plan import JudgingPlan, judging_plan
from verdict_client.engine.questions import Question
from verdict_client.judging.given_ratings import questions_by_name
from verdict_client.records import Audit, Evaluation
from verdict_shared.errors import InvalidInput, TooLarge
from verdict_shared.rubric.frozen import Version
from verdict_shared.rubric.judges import DecisionJudge, LlmJudge

MAX_METADATA_BYTES = 4096
MAX_METADATA_DEPTH = 8

# The system's, since forked workers and a service's own `random.seed` would repeat the draws of any other.
_random = random.SystemRandom()


@dataclass(frozen=True, slots=True, kw_only=True)
class StoreOptions:
    """`with_text` keeps the inputs' text to show, and `keep_inputs` keeps them whole. `audit` is a share, 0 to 1."""

    with_text: bool = True
    is_draft: bool = False
    keep_inputs: bool = False
    audit: float = 0
    metadata: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if isinstance(self.audit, bool) or not (isinstance(self.audit, int | float) and 0 <= self.audit <= 1):
            raise InvalidInput(f"`audit` is a share from 0 to 1, such as 0.02 for 2%, and not {repr(self.audit)[:40]}.")
        if not isinstance(self.keep_inputs, bool):
            raise InvalidInput("`keep_inputs` is True or False.")

    @property
    def may_quote(self) -> bool:
        """Whether the inputs may be quoted in something that is stored for good, such as a subject's name."""
        return self.with_text or self.keep_inputs

    def with_metadata(self, metadata: Mapping[str, Any] | None) -> "StoreOptions":
        """Checks it too. Call this before judging, so that a mistake costs no answer."""
        return self if metadata is None else replace(self, metadata=_copy_metadata(metadata))

    def draw_audit(self, version: Version, evaluation: Evaluation) -> Audit | None:
        """The draw knows nothing of the result. A question that already waits for people is not asked twice."""
        if not self.audit or _random.random() >= self.audit:
            return None
        waiting = {wait.criterion for wait in evaluation.waiting}
        questions = (name for name in _audited_questions(judging_plan(version)) if name not in waiting)
        return Audit(share=float(self.audit), questions=tuple(questions))


# For a person at this machine, or a caller of `verdict serve`.
WITH_TEXT = StoreOptions()
# For what a person or an agent is working on, so that `verdict watch` can show each edit.
DRAFT = StoreOptions(is_draft=True)


def service_options(
    *, has_store: bool, audit: float = 0, keep_inputs: bool = False, metadata: Mapping[str, Any] | None = None
) -> StoreOptions:
    """Checks what a service passed to the SDK. Call it before judging, so that a mistake costs no answer."""
    options = StoreOptions(with_text=False, keep_inputs=keep_inputs, audit=audit)
    if not has_store and (audit or keep_inputs or metadata is not None):
        name = "audit" if audit else "keep_inputs" if keep_inputs else "metadata"
        raise InvalidInput(f'`{name}` needs a store, and none was given. Pass one too, as in store="reviews".')
    return options.with_metadata(metadata)


def _copy_metadata(metadata: Mapping[str, Any]) -> dict[str, Any]:
    if not (isinstance(metadata, Mapping) and all(isinstance(key, str) for key in metadata)):
        raise InvalidInput('`metadata` maps names to JSON values, as in metadata={"trace_id": "4bf92f35"}.')
    try:
        encoded = json.dumps(dict(metadata), allow_nan=False, ensure_ascii=False, separators=(",", ":")).encode()
    except (TypeError, ValueError, RecursionError) as error:
        raise InvalidInput(f"`metadata` holds only JSON values: {error}.") from None
    if len(encoded) > MAX_METADATA_BYTES:
        raise TooLarge(f"`metadata` is over the limit of {MAX_METADATA_BYTES:,} bytes as JSON.")
    copied: dict[str, Any] = json.loads(encoded)
    if not _is_within_depth(copied, MAX_METADATA_DEPTH):
        raise TooLarge(f"`metadata` is nested more than {MAX_METADATA_DEPTH} levels deep.")
    return copied


def _is_within_depth(value: object, depth: int) -> bool:
    if not isinstance(value, dict | list):
        return True
    members = value.values() if isinstance(value, dict) else value
    return depth > 0 and all(_is_within_depth(each, depth - 1) for each in members)


def _audited_questions(plan: JudgingPlan) -> list[str]:
    """What models answer, or with no model every criterion, and then the outcome."""
    questions = questions_by_name(plan)
    asked = [name for name, question in questions.items() if _asks_a_model(question)] or list(plan.questions)
    return [name for name, question in questions.items() if name in asked or question is plan.review]


def _asks_a_model(question: Question) -> bool:
    return any(isinstance(slot.judge, DecisionJudge | LlmJudge) for slot in question.every_slot())
