"""Runs a judge: on one input, on each line of a text, or as the quick eval."""

import functools
import logging
import re
import time
from collections.abc import Sequence
from typing import Any, cast

from msgspec.structs import replace

from verdict_client.authoring.templates import template_version
from verdict_client.engine.inputs.reading import named_exhibit
from verdict_client.gateway.context import TenantContext
from verdict_client.judging.line_fields import LINES_BEFORE, LineFieldMapping
from verdict_client.judging.lines import split_lines
from verdict_client.judging.records import JudgedLines, Unit
from verdict_client.project.references import ResolvedRubric
from verdict_client.records import Evaluation
from verdict_client.serve.evally import numbers, results, wire
from verdict_client.serve.evally.guards import find_guard
from verdict_client.serve.evally.inputs import judge_inputs, known_values, within_limits
from verdict_client.serve.evally.slugs import Judge, find_judge
from verdict_client.serve.evally.version_numbers import VersionNumbers
from verdict_client.serve.submitting import SubmitOptions, submit_evaluation, submit_lines
from verdict_shared.documents.problems import suggest
from verdict_shared.errors import InvalidInput, TooLarge, VerdictError
from verdict_shared.rubric.frozen import freeze
from verdict_shared.rubric.schema import Rubric

logger = logging.getLogger(__name__)

_QUICK_EVAL_TEMPLATE = "rag-answer"
# By the field that a quick eval lacks: the check that reads it, and what that check asks instead.
_ASKED_WITHOUT = {
    "passages": ("grounded", "Is `answer` free of claims that are plainly false or invented?"),
    "question": ("answers", "Does `answer` give its reader something to go on, rather than evade or break off?"),
}


def run_judge(tenant: TenantContext, versions: VersionNumbers, judge: Judge, given: wire.Input) -> wire.RunReply:
    start, guard = time.perf_counter(), find_guard(judge.slug)
    submission = submit_evaluation(tenant, judge.given, judge_inputs(judge.rubric, given, guard), SubmitOptions())
    evaluation, ms = cast(Evaluation, submission.result), results.ms_since(start)
    judge = judge.as_run(tenant, evaluation.version_id)
    results.require_verdict(judge.rubric, evaluation, guard)
    [number] = number_records(tenant, [evaluation.id], is_saved=submission.is_saved)
    return wire.RunReply(
        **wire.fields_of(results.to_result(judge.rubric, evaluation, number, guard)),
        judge=judge.info(tenant, versions),
        ms=ms,
        model=results.model_name(evaluation.models),
        usage=results.tokens(evaluation.usage),
    )


def number_records(tenant: TenantContext, record_ids: Sequence[str], *, is_saved: bool) -> Sequence[int | None]:
    """The answers are paid for, so the caller gets them even if the store fails, though with no number."""
    try:
        if is_saved:
            return numbers.number_records(tenant.store, record_ids)
    except VerdictError as error:
        logger.error("%s got no number. %s", record_ids[0], error)
    return [None] * len(record_ids)


def run_lines(
    tenant: TenantContext, versions: VersionNumbers, slug: str, request: wire.LinesRequest
) -> wire.LinesReply:
    start, guard = time.perf_counter(), find_guard(slug)
    judge = find_judge(tenant, slug, request.version)
    lines = _lines(request, judge.rubric)
    mapping = _line_fields(request, judge.rubric, list(lines.values()))
    text = "\n".join(re.sub(r"\r\n?|\n", " ", line) for line in lines.values())
    submission = submit_lines(tenant, judge.given, text, mapping, SubmitOptions())
    judged = cast(JudgedLines, submission.result)
    judge, evaluations = judge.as_run(tenant, judged.version_id), [line.evaluation for line in judged.lines]
    for evaluation in evaluations:
        results.require_verdict(judge.rubric, evaluation, guard)
    numbered = number_records(tenant, [each.id for each in evaluations], is_saved=judged.kept)
    models = (model for each in evaluations for model in each.models)
    return wire.LinesReply(
        lines=[
            wire.LineResult(**wire.fields_of(results.to_result(judge.rubric, each, number, guard)), index=at, text=line)
            for (at, line), each, number in zip(lines.items(), evaluations, numbered, strict=True)
        ],
        **wire.fields_of(results.judgments(len(evaluations), start, models, judged.usage)),
        judge=judge.info(tenant, versions),
    )


def _lines(request: wire.LinesRequest, rubric: Rubric) -> dict[int, str]:
    """The lines that are not blank, by their index. A text of one line is a paragraph, and is split into sentences."""
    if (request.text is None) == (request.lines is None):
        raise InvalidInput("Send either `text` or `lines`.", code="invalid_request")
    given = request.lines or []
    if text := (request.text or "").replace("\r\n", "\n").replace("\r", "\n").removeprefix("\ufeff").strip():
        by: Unit = "line" if "\n" in text else "sentence"
        given = [line.text for line in split_lines(named_exhibit("the text", text), by, rubric.language)]
    lines = {index: line for index, each in enumerate(given) if (line := each.replace("\ufeff", "").strip())}
    if not lines:
        raise InvalidInput("There is nothing to judge: every line is blank.", code="invalid_request")
    if len(lines) > wire.MAX_LINES:
        raise TooLarge(f"There are {len(lines):,} lines, and the limit is {wire.MAX_LINES}.")
    return lines


def _line_fields(request: wire.LinesRequest, rubric: Rubric, lines: Sequence[str]) -> LineFieldMapping:
    keys, before = [each.key for each in rubric.fields], request.before
    field = request.field or next(iter(keys), None)
    for key in filter(None, (field, before)):
        if key not in keys:
            raise InvalidInput(f"This judge has no field {key[:100]!r}; {suggest(key, keys)}", code="invalid_fields")
    if before and before == field:
        raise InvalidInput("`field` and `before` must name different fields.", code="invalid_fields")
    fixed = {key: each for key, each in known_values(keys, request.context or {}).items() if key not in (field, before)}
    for at, line in enumerate(lines):
        earlier = {before: "\n".join(lines[max(0, at - LINES_BEFORE) : at])} if before else {}
        within_limits({**fixed, **earlier, field or "line": line})
    mapping = LineFieldMapping(field=field, fixed=fixed)
    return LineFieldMapping(field=field, fixed=fixed, before=True, before_field=before) if before else mapping


def run_quick_eval(
    tenant: TenantContext, versions: VersionNumbers, request: wire.QuickEvalRequest
) -> wire.QuickEvalReply:
    context = "\n\n".join(request.context) if isinstance(request.context, list) else request.context
    sent = within_limits(known_values((), {"output": request.output, "context": context, "question": request.question}))
    if not sent["output"]:
        raise InvalidInput("`output` is empty.", code="invalid_fields")
    given: dict[str, Any] = {
        "answer": sent["output"],
        "passages": sent.get("context"),
        "question": sent.get("question"),
    }
    judge = Judge(_QUICK_EVAL_TEMPLATE, _quick_eval_rubric(frozenset(key for key in given if not given[key])))
    reply = run_judge(tenant, versions, judge, given)
    return wire.QuickEvalReply(**wire.fields_of(reply), overall=reply.tone or "fail", checks=reply.answers)


@functools.cache
def _quick_eval_rubric(lacking: frozenset[str]) -> ResolvedRubric:
    """The template without the fields that were left out. All four checks still run, and the rules are the same."""
    rubric, asked = template_version(_QUICK_EVAL_TEMPLATE).rubric, dict(_ASKED_WITHOUT[key] for key in lacking)
    criteria = tuple(
        replace(each, name=asked[each.id], description=None, anchors={}) if each.id in asked else each
        for each in rubric.criteria
    )
    fields = tuple(each for each in rubric.fields if each.key not in lacking)
    context = None if "passages" in lacking else rubric.context
    return ResolvedRubric(freeze(replace(rubric, fields=fields, criteria=criteria, context=context)), origin=None)
