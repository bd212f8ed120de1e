"""Chooses the rubric to export, since one cases file has the inputs and labels of one rubric."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from verdict_client.project.context import ProjectContext
from verdict_client.project.references import resolve
from verdict_client.records import StoredEvaluation
from verdict_client.store import evaluations, versions
from verdict_client.store.database import Store
from verdict_shared.documents.problems import suggest
from verdict_shared.errors import InvalidInput, NotFound, VerdictError
from verdict_shared.rubric.frozen import Version

_MAX_NAMED = 20


class Selection(NamedTuple):
    """The stored versions of one rubric, and the `target` version whose fields and answers the cases must fit."""

    target: Version
    version_ids: list[str]
    rated_only: bool


class _StoredVersion(NamedTuple):
    id: str
    title: str
    names: frozenset[str]

    def is_same_rubric(self, other: "_StoredVersion") -> bool:
        """Names decide where both have one, since rubrics made from one template share a title."""
        return bool(self.names & other.names) if self.names and other.names else self.title == other.title


def select_rubric(context: ProjectContext, reference: str | None, *, rated_only: bool) -> Selection | None:
    """`reference` is a name or a title in the store, or any other reference. None means that nothing is there."""
    store = context.store
    in_use = _versions_in_use(store, rated_only=rated_only)
    if reference is None:
        if not in_use:
            return None
        if not all(map(in_use[0].is_same_rubric, in_use)):
            raise _several_rubrics(in_use)
        return Selection(versions.require(store, in_use[0].id), [each.id for each in in_use], rated_only)
    target, wanted = _find(context, reference, in_use)
    chosen = [each for each in in_use if each.id == wanted.id or each.is_same_rubric(wanted)]
    if len({each.names for each in chosen if each.names}) > 1 and not wanted.names:
        raise _several_rubrics(chosen)
    return Selection(target, [each.id for each in chosen], rated_only)


def selected_evaluations(store: Store, selection: Selection) -> Iterator[StoredEvaluation]:
    """Of a run's cases only the rated ones, since the others are in a cases file already."""
    yield from (stored for _, stored in evaluations.rated(store, version_ids=selection.version_ids))
    if not selection.rated_only:
        yield from evaluations.unrated(store, selection.version_ids)


def _find(context: ProjectContext, reference: str, in_use: list[_StoredVersion]) -> tuple[Version, _StoredVersion]:
    """A name or a title stands for the version that judged last, so a service's store needs no project or server."""
    named = [each._replace(names=frozenset([reference])) for each in in_use if reference in each.names]
    titled = [each._replace(names=frozenset()) for each in in_use if reference == each.title]
    if (found := named or titled) and not (Path(reference).suffix and Path(reference).is_file()):
        return versions.require(context.store, found[0].id), found[0]
    try:
        resolved = resolve(context, reference)
    except VerdictError as error:
        if error.problems or not in_use:
            raise
        remedy = suggest(reference, _names(in_use))
        message = f"{error.message} The store has no rubric of that name either; {remedy}"
        raise NotFound(message, code="rubric_not_found") from None
    version = resolved.version
    names = {name for each in in_use if each.id == version.id for name in each.names}
    wanted = frozenset([resolved.name] if resolved.name else names)
    return version, _StoredVersion(version.id, versions.rubric_title(version), wanted)


def _versions_in_use(store: Store, *, rated_only: bool) -> list[_StoredVersion]:
    """Those that have something to export. The one that judged last comes first."""
    if not store.exists():
        return []
    is_rated = "id IN (SELECT evaluation_id FROM rated)"
    query = f"""SELECT version_id, title FROM evaluations WHERE {is_rated}{"" if rated_only else " OR run_id IS NULL"}
        GROUP BY version_id, title ORDER BY max(number) DESC"""  # noqa: S608 - all ours
    with store.connect() as connection:
        names: dict[str, set[str]] = {}
        for name, version_id in connection.execute("SELECT name, version_id FROM names"):
            names.setdefault(version_id, set()).add(name)
        rows = connection.execute(query)
        return [_StoredVersion(version_id, title, frozenset(names.get(version_id, ()))) for version_id, title in rows]


def _names(in_use: list[_StoredVersion]) -> list[str]:
    return sorted({min(each.names, default=each.title) for each in in_use})


def _several_rubrics(in_use: list[_StoredVersion]) -> InvalidInput:
    names = _names(in_use)
    listed = ", ".join(map(repr, names[:_MAX_NAMED])) + ", ..." * (len(names) > _MAX_NAMED)
    message = f"The store has evaluations of several rubrics, and a cases file is for one. Give --rubric: {listed}."
    return InvalidInput(message, code="several_rubrics")
