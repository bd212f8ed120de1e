"""Judges or queues what was posted: an evaluation, a batch, a flow run, lines, a ranking or a decision.

Invariants:
- Everything that a request stores (result or jobs, webhook, receipt) is written in one transaction.
- What was judged is paid for, so the caller gets it even if that transaction fails.
"""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import msgspec

from verdict_client.engine.cost.meter import current_meter
from verdict_client.engine.inputs.conversion import as_list
from verdict_client.flows.loading import Flow
from verdict_client.gateway.context import TenantContext
from verdict_client.gateway.prechecks import precheck_inputs, precheck_rubric, precheck_webhook
from verdict_client.gateway.rubrics import RubricGiven
from verdict_client.judging.batches import require_rankable
from verdict_client.judging.line_fields import LineFieldMapping
from verdict_client.judging.records import State
from verdict_client.project.references import ResolvedRubric
from verdict_client.records import Inputs
from verdict_client.sdk.rollouts.buckets import SubjectKey
from verdict_client.serve import drafts
from verdict_client.serve.drafts import Draft, Result, judge_batch, judge_one, queue_batch, queue_one
from verdict_client.serve.queue.kinds.direct import DecisionArguments, RankArguments
from verdict_client.serve.queue.kinds.lines import LinesArguments
from verdict_client.serve.queue.results import ServedDecision
from verdict_client.store import receipts, versions, webhooks
from verdict_client.store.database import Connection
from verdict_client.store.receipts import Receipt
from verdict_client.store.webhooks import StoredWebhook
from verdict_shared.errors import Conflict, InvalidInput, TooLarge, VerdictError

logger = logging.getLogger(__name__)

# Shared inputs count once for each subject, as that is how they are read and queued.
MAX_BATCH_BYTES = 64_000_000


@dataclass(frozen=True, kw_only=True)
class SubmitOptions:
    """A request with the same `idempotency_key` and body `digest` as an earlier one gets that one's result."""

    queued: bool = False
    webhook: str | None = None
    idempotency_key: str | None = None
    digest: str | None = None
    rollout_key: str | None = None

    @property
    def is_read_later(self) -> bool:
        """Whether a result that is otherwise only returned must be stored."""
        return self.queued or self.webhook is not None or self.idempotency_key is not None


class Submission(NamedTuple):
    """`result` is None if it was queued, or made by an earlier request. Evaluations and batches have a `version_id`."""

    id: str
    version_id: str | None
    result: Result | None = None
    is_saved: bool = True


def submit_evaluation(tenant: TenantContext, rubric: RubricGiven, inputs: Inputs, options: SubmitOptions) -> Submission:
    draft, rollouts = queue_one if options.queued else judge_one, tenant.rubrics.rollouts_for(rubric)
    return _submit(
        tenant, options, lambda: draft(tenant, _resolve(tenant, rubric), inputs, rollouts, options.rollout_key)
    )


def submit_batch(
    tenant: TenantContext, rubric: RubricGiven, subjects: Mapping[str, Inputs], shared: Inputs, options: SubmitOptions
) -> Submission:
    """`shared` is judged along with every subject. One version judges them all, so that their scores can be ranked."""
    draft, rollouts = queue_batch if options.queued else judge_batch, tenant.rubrics.rollouts_for(rubric)

    def make_draft() -> Draft:
        resolved = _resolve(tenant, rubric)
        combined = _checked_subjects(tenant, resolved, subjects, shared)
        assignment = rollouts.assign(resolved, SubjectKey(options.rollout_key, combined)) if rollouts else None
        return draft(tenant, resolved, combined, assignment)

    return _submit(tenant, options, make_draft)


def submit_flow_run(
    tenant: TenantContext, load_flow: Callable[[], Flow], inputs: Inputs, entry: str | None, options: SubmitOptions
) -> Submission:
    """A repeated request does not load the flow, which may no longer fit its rubrics."""
    draft = drafts.queue_flow_run if options.queued else drafts.judge_flow_run

    def make_draft() -> Draft:
        flow = load_flow()
        for rubric in flow.rubrics.values():
            precheck_rubric(rubric.resolved)
        return draft(tenant, flow, inputs, entry, options.rollout_key)

    return _submit(tenant, options, make_draft)


def submit_lines(
    tenant: TenantContext, rubric: RubricGiven, text: str, mapping: LineFieldMapping, options: SubmitOptions
) -> Submission:
    def make_draft() -> Draft:
        resolved, rollouts, key = _resolve(tenant, rubric), tenant.rubrics.rollouts_for(rubric), options.rollout_key
        arguments = LinesArguments(text=text, mapping=mapping)
        if options.queued:
            return drafts.queue_lines(tenant, resolved, arguments, rollouts, key)
        return drafts.judge_lines(tenant, resolved, arguments, rollouts, key, is_read_later=options.is_read_later)

    return _submit(tenant, options, make_draft)


def submit_rank(tenant: TenantContext, arguments: RankArguments, options: SubmitOptions) -> Submission:
    if options.queued:
        return _submit(tenant, options, lambda: drafts.queue_ranking(tenant, arguments))
    return _submit(tenant, options, lambda: drafts.judge_ranking(arguments, is_read_later=options.is_read_later))


def submit_decision(
    tenant: TenantContext, state: State, questions: dict[str, Any], model: str | None, options: SubmitOptions
) -> Submission:
    arguments = DecisionArguments(state=state, questions=questions, model=model)
    if options.queued:
        return _submit(tenant, options, lambda: drafts.queue_decision(tenant, arguments))
    return _submit(tenant, options, lambda: drafts.judge_decision(arguments))


def _resolve(tenant: TenantContext, rubric: RubricGiven) -> ResolvedRubric:
    resolved = tenant.resolve_promoted(rubric)
    precheck_rubric(resolved)
    return resolved


def _submit(tenant: TenantContext, options: SubmitOptions, make_draft: Callable[[], Draft]) -> Submission:
    if options.idempotency_key:
        with tenant.store.connect() as connection:
            if earlier := _find_receipt(connection, options):
                return _replay(earlier, options)
    if options.webhook is not None:
        precheck_webhook(options.webhook, tenant.access)
    draft = make_draft()
    submission = Submission(draft.id, draft.resolved.version.id if draft.resolved else None, draft.result)
    try:
        earlier = _save(tenant, draft, submission, options)
    except VerdictError as error:
        if draft.result is None:
            raise
        logger.error("%s was not kept. %s", draft.id, error)
        flag = "logged" if isinstance(draft.result, ServedDecision) else "kept"
        return submission._replace(result=msgspec.structs.replace(draft.result, **{flag: False}), is_saved=False)
    if earlier:  # another worker had the same request at the same time
        replayed = _replay(earlier, options)
        current_meter().take_back()
        return replayed
    return submission


def _save(tenant: TenantContext, draft: Draft, submission: Submission, options: SubmitOptions) -> Receipt | None:
    """Save the draft, unless a request with the same idempotency key was saved first. Then return its receipt."""
    if draft.save is None:
        return None
    if resolved := draft.resolved:
        versions.save(tenant.store, resolved.version, resolved.origin, resolved.own_name)
    with tenant.store.writing() as connection:
        if earlier := _find_receipt(connection, options):
            return earlier
        if options.webhook:
            webhooks.add(connection, StoredWebhook(about=draft.id, url=options.webhook), draft.awaited)
        draft.save(connection)
        if options.idempotency_key:
            receipt = Receipt(id=draft.id, version_id=submission.version_id, digest=options.digest)
            receipts.save(connection, options.idempotency_key, receipt)
    return None


def _find_receipt(connection: Connection, options: SubmitOptions) -> Receipt | None:
    return receipts.find(connection, options.idempotency_key) if options.idempotency_key else None


def _replay(earlier: Receipt, options: SubmitOptions) -> Submission:
    require_same_request(earlier.digest, options)
    return Submission(earlier.id, earlier.version_id)


def require_same_request(earlier_digest: str | None, options: SubmitOptions) -> None:
    if earlier_digest != options.digest:
        raise Conflict(
            "That Idempotency-Key was used for another request. Use a new one.", code="idempotency_key_reused"
        )


def _checked_subjects(
    tenant: TenantContext, resolved: ResolvedRubric, subjects: Mapping[str, Inputs], shared: Inputs
) -> dict[str, Inputs]:
    """Check the batch, and return each subject's inputs followed by the shared ones."""
    require_rankable(resolved.version, subjects)
    if len(msgspec.json.encode(subjects)) + len(msgspec.json.encode(shared)) * len(subjects) > MAX_BATCH_BYTES:
        raise TooLarge(f"With `inputs` counted for each subject, a batch is at most {MAX_BATCH_BYTES / 1e6:g} MB.")
    combined: dict[str, Inputs] = {}
    for name, own in subjects.items():
        try:
            if not as_list(own):
                raise InvalidInput("There is nothing to judge. Give at least one input.")
            combined[name] = [*as_list(own), *as_list(shared)]
            precheck_inputs(resolved.version, combined[name], tenant.access)
        except InvalidInput as error:
            raise type(error)(f"Subject {name!r}: {error.message}", code=error.code) from None
    return combined
