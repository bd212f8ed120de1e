"""Finds the judge that a slug stands for: one of the project's rubrics, else a template."""

from dataclasses import dataclass, replace

from verdict_client.authoring import templates
from verdict_client.gateway.context import TenantContext
from verdict_client.gateway.rubrics import RubricGiven
from verdict_client.project.references import ResolvedRubric
from verdict_client.serve.evally.version_numbers import VersionNumbers, find_version
from verdict_client.serve.evally.wire import JudgeInfo
from verdict_shared.documents.problems import suggest
from verdict_shared.errors import InvalidInput, NotFound
from verdict_shared.rubric.schema import Rubric


@dataclass(frozen=True)
class Judge:
    """`current` is what the slug's name resolves to, and None unless it is the project's. A spec has no `slug`."""

    slug: str | None
    resolved: ResolvedRubric
    current: ResolvedRubric | None = None
    is_pinned: bool = False

    @property
    def rubric(self) -> Rubric:
        return self.resolved.version.rubric

    @property
    def given(self) -> RubricGiven:
        """A name, where the caller chose no version, since only a name takes part in rollouts."""
        return self.slug if self.slug and self.current and not self.is_pinned else self.resolved

    def as_run(self, tenant: TenantContext, version_id: str) -> "Judge":
        """With the version that judged, which a rollout or a promotion meanwhile may have made another."""
        return self if version_id == self.resolved.version.id else replace(self, resolved=tenant.resolve(version_id))

    def info(self, tenant: TenantContext, numbers: VersionNumbers) -> JudgeInfo:
        return JudgeInfo(
            slug=self.slug,
            name=self.rubric.name,
            version=numbers.number_of(tenant, self.current, self.resolved) if self.current else None,
            template=bool(self.slug and not self.current),
            version_id=self.resolved.version.id,
        )


def find_judge(tenant: TenantContext, slug: str, version: int | str | None = None) -> Judge:
    """A project's rubric that cannot run is an error. The template never judges in its place."""
    if tenant.rubrics.has_name(slug):
        current = tenant.resolve_promoted(slug)
        if version is None:
            return Judge(slug, current, current)
        return Judge(slug, find_version(tenant, current, version), current, is_pinned=True)
    if not (name := templates.template_for_slug(slug)):
        known = [*(each.name for each in tenant.rubrics.offered()), *listed_templates()]
        raise NotFound(f"There is no judge {slug[:80]!r} here; {suggest(slug, known)}", code="judge_not_found")
    template = templates.template_version(name)
    if version not in (None, template.id):
        raise InvalidInput(
            f"A template has no versions. To pin it, copy it with `verdict init --template {name}`, "
            f"and freeze it as {slug}.yaml.",
            code="invalid_version",
        )
    return Judge(slug, ResolvedRubric(template, origin=None))


def listed_templates() -> dict[str, str]:
    """Each template's name, by its slug."""
    return {each.slug: each.name for each in templates.list_templates() if each.slug}
