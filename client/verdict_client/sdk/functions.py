"""The SDK's top-level functions that judge. They need no server."""

import functools
import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Unpack

from verdict_client.engine.permissions import Permissions
from verdict_client.judging import decide as operation
from verdict_client.judging import decision_log
from verdict_client.judging.rank import rank_items
from verdict_client.judging.raw_questions import questions_from_mapping
from verdict_client.judging.records import DecisionResult, JudgedLines, RankedItems
from verdict_client.judging.store_options import service_options
from verdict_client.project.context import ProjectContext
from verdict_client.project.references import ResolvedRubric, resolve
from verdict_client.records import Evaluation, Inputs
from verdict_client.sdk.callbacks import CallbackQueue, logger
from verdict_client.sdk.judging import JudgingCall, LineOptions, open_store
from verdict_client.sdk.options import Folder, LocalRubric, Metadata, OnPending
from verdict_client.store import evaluations
from verdict_shared.errors import InvalidInput, VerdictError
from verdict_shared.rubric.frozen import freeze
from verdict_shared.rubric.reading import read_rubric


def evaluate(
    rubric: LocalRubric,
    inputs: Inputs,
    *,
    allow: Sequence[str] | None = None,
    store: Folder | None = None,
    audit: float = 0,
    keep_inputs: bool = False,
    metadata: Metadata | None = None,
    on_pending: OnPending | None = None,
) -> Evaluation:
    """Judge `inputs` under a rubric file, a locked name or a mapping. It needs no server.

    With a `store`, a random share (`audit`) goes to the inbox too, `keep_inputs` keeps the inputs so that they can
    become a case, and `metadata` is stored beside the evaluation. None of them changes the result.
    """
    resolved = load_rubric(ProjectContext(), rubric)
    store_options = service_options(has_store=bool(store), audit=audit, keep_inputs=keep_inputs, metadata=metadata)
    call = JudgingCall(allow, store, store_options, on_pending, CallbackQueue("evaluate"))
    return call.finish(call.evaluate(resolved, inputs))


def lines(
    rubric: LocalRubric,
    text: str | Path,
    *,
    allow: Sequence[str] | None = None,
    store: Folder | None = None,
    audit: float = 0,
    keep_inputs: bool = False,
    metadata: Metadata | None = None,
    on_pending: OnPending | None = None,
    **options: Unpack[LineOptions],
) -> JudgedLines:
    """Judge each line, or sentence, of a text or a file under a rubric file, a locked name or a mapping."""
    resolved = load_rubric(ProjectContext(), rubric)
    store_options = service_options(has_store=bool(store), audit=audit, keep_inputs=keep_inputs, metadata=metadata)
    call = JudgingCall(allow, store, store_options, on_pending, CallbackQueue("lines"))
    return call.finish(call.lines(resolved, text, options))


def rank(
    query: str,
    items: Sequence[str | Mapping[str, Any]],
    *,
    top_k: int | None = None,
    question: str | None = None,
    model: str | None = None,
) -> RankedItems:
    """Order `items` by their relevance to `query`. A model's error does not raise: it leaves items `unranked`."""
    return rank_items(query, items, Permissions(written_here=True), top_k=top_k, question=question, model=model)


def decide(
    state: str | Mapping[str, Any] | list[Any],
    questions: Mapping[str, Mapping[str, Any]],
    *,
    model: str | None = None,
    store: Folder | None = None,
) -> DecisionResult:
    """Put noul, choice and score questions about `state` to a model. With a `store`, both are logged with the answers.

    A model's error does not raise: it gives the status `failed`.
    """
    decision = operation.decide(state, questions_from_mapping(questions), Permissions(written_here=True), model)
    try:
        return decision_log.log(open_store(store), decision) if store else decision
    except VerdictError as error:  # a full disk does not cost the caller an answer that is paid for
        logger.warning("decide: %s", error)
        return decision


def load_evaluation(evaluation_id: str, *, store: Folder) -> Evaluation:
    """A stored evaluation as it stands now, with the ratings that people have given since."""
    return evaluations.load(open_store(store), evaluation_id).evaluation


def load_rubric(context: ProjectContext, rubric: LocalRubric) -> ResolvedRubric:
    if isinstance(rubric, str | os.PathLike):
        return resolve(context, os.fspath(rubric))
    if not isinstance(rubric, Mapping):
        raise InvalidInput(f"A rubric is given as a file's path or as a mapping, and not as {type(rubric).__name__}.")
    try:
        return _from_json(json.dumps(dict(rubric)))
    except (TypeError, ValueError, RecursionError) as error:
        raise InvalidInput(f"A rubric holds only JSON values: {error}.", code="invalid_rubric") from None


@functools.lru_cache(maxsize=64)
def _from_json(text: str) -> ResolvedRubric:
    return ResolvedRubric(freeze(read_rubric(text.encode())), origin=None)
