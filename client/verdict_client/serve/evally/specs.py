"""Specs, which are Evally's format for a judge: reading one, checking one, and the templates as specs."""

import functools
import time
from typing import Any

import msgspec

from verdict_client.authoring.evally import rubric_from_evally, spec_path
from verdict_client.authoring.evally_export import spec_fields, spec_of, spec_outcomes
from verdict_client.authoring.templates import template_for_slug, template_samples, template_version
from verdict_client.gateway.rubrics import POSTED
from verdict_client.lint.linter import find_violations, review_questions
from verdict_client.project.references import ResolvedRubric
from verdict_client.serve.evally import wire
from verdict_client.serve.evally.errors import model_failures
from verdict_client.serve.evally.results import ms_since
from verdict_client.serve.evally.slugs import Judge, listed_templates
from verdict_shared.documents.problems import suggest
from verdict_shared.documents.sections import show_path
from verdict_shared.errors import InvalidInput, NotFound, Problem
from verdict_shared.rubric.frozen import freeze

_UNNAMED = "Unsaved spec"


def read_spec(spec: Any) -> Judge:
    """It is a posted rubric, and so reaches only the endpoints that the operator allows."""
    try:
        version = freeze(rubric_from_evally(msgspec.json.encode(spec), None, _UNNAMED))
    except InvalidInput as error:  # line numbers would refer to the JSON made above
        problems = [Problem(each.message, path=each.path) for each in error.problems]
        whole = Problem(error.message, path="v" if error.code == "newer_format" else None)
        raise InvalidInput("The spec is not valid:", code="invalid_spec", problems=problems or [whole]) from None
    return Judge(None, ResolvedRubric(version, POSTED))


def check_spec(request: wire.SpecCheckRequest) -> wire.SpecCheckReply:
    start, rubric = time.perf_counter(), read_spec(request.spec).rubric
    violations = list(find_violations(rubric))
    if request.semantic:
        with model_failures():
            violations += review_questions(rubric, POSTED, violations)
    issues = [
        wire.Finding(
            path=spec_path(show_path(each.path)),
            message=each.message,
            rule=each.rule,
            remedy=each.remedy,
            probability=each.probability,
        )
        for each in violations
    ]
    judgments = len(rubric.criteria) + len(rubric.checks) if request.semantic else 0
    return wire.SpecCheckReply(ok=not issues, issues=issues, judgments=judgments, ms=ms_since(start))


@functools.cache
def template_list() -> wire.TemplateList:
    return wire.TemplateList(templates=[_summary(slug, name) for slug, name in sorted(listed_templates().items())])


def describe_template(slug: str) -> wire.TemplateReply:
    if not (name := template_for_slug(slug)):
        known = (each.slug for each in template_list().templates)
        raise NotFound(f"There is no template {slug[:80]!r}; {suggest(slug, known)}", code="template_not_found")
    spec = spec_of(template_version(name).rubric)
    return wire.TemplateReply(**wire.fields_of(_summary(slug, name)), spec=spec, samples=template_samples(name))


def _summary(slug: str, name: str) -> wire.TemplateSummary:
    rubric = template_version(name).rubric
    return wire.TemplateSummary(
        slug=slug,
        name=rubric.name,
        description=rubric.description,
        fields=spec_fields(rubric),
        verdicts=spec_outcomes(rubric),
    )
