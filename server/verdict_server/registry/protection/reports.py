"""Stores the reports of runs and diffs. The server has no cases, so it can check only that the counts add up."""

import secrets
from collections.abc import Collection, Iterator

import sqlalchemy as sa

from verdict_server.access.tables import identity_of
from verdict_server.db import Row, fetch_page, now
from verdict_server.registry.scope import ProjectScope, Transaction
from verdict_server.registry.tables import reports
from verdict_server.registry.versions import has_prefix, is_visible
from verdict_shared.errors import InvalidInput, Problem
from verdict_shared.names import short_id
from verdict_shared.wire.base import Page
from verdict_shared.wire.reports import DiffNumbers, NewReport, Report, RunNumbers

_CONDITIONS = reports.c[
    "version_id", "cases_hash", "own_judges", "base_version_id", "base_cases_hash", "base_own_judges"
]
_REPORTS = sa.select(reports, identity_of(reports.c.key_id))
_LATEST = _REPORTS.where(
    reports.c.id.in_(
        sa.select(sa.func.max(reports.c.id))
        .where(reports.c.project_id == sa.bindparam("project_id"))
        .where(reports.c.version_id.in_(sa.bindparam("among", expanding=True)))
        .group_by(*_CONDITIONS)
        .correlate(None)
    )
).order_by(reports.c.id.desc())


async def create_report(scope: ProjectScope, new: NewReport) -> Report:
    """The version need not have been uploaded: a pull request is measured before anything is pushed."""
    run, diff = new.run, new.diff
    if problems := [*_run_problems(run, "run"), *(_diff_problems(run, diff) if diff else ())]:
        raise InvalidInput("The report's counts do not add up:", code="invalid_report", problems=problems)
    # Under the lock, so that "latest" is in commit order, and a promotion sees every report that was acknowledged.
    async with scope.locked() as tx:
        insert = reports.insert().values(
            public_id=f"rep_{secrets.token_hex(8)}",
            project_id=tx.project.id,
            **_conditions(run),
            **(_conditions(diff.base, "base_") if diff else {}),
            run=run,
            diff=diff,
            git_commit=new.git_commit,
            actor=tx.caller.actor,
            key_id=tx.caller.key.id,
            created_at=now(),
        )
        row_id = await tx.connection.scalar(insert.returning(reports.c.id))
        report = _to_report((await tx.connection.execute(_REPORTS.where(reports.c.id == row_id))).one())
        _audit(tx, report, new.reason)
        return report


def _audit(tx: Transaction, report: Report, reason: str | None) -> None:
    version_id, base_id = report.run.version_id, report.diff.base.version_id if report.diff else None
    what = (
        f"a diff of {short_id(version_id)} against {short_id(base_id)}"
        if base_id
        else f"a run of {short_id(version_id)}"
    )
    details = {"reportId": report.id, "versionId": version_id, "baseVersionId": base_id, "gitCommit": report.git_commit}
    tx.audit("report", f"reported {what}", reason=reason, details=details)


async def list_reports(
    scope: ProjectScope, version_prefix: str | None, cursor: int | None, limit: int, name: str | None = None
) -> Page[Report]:
    """With the version's `name`, a narrowed reader's rights are looked up in that name's history alone."""
    async with scope.reading() as tx:
        visible = is_visible(tx, reports.c.version_id, sa.literal(name) if name else None)
        query = _REPORTS.where(reports.c.project_id == tx.project.id, visible)
        if version_prefix:
            query = query.where(has_prefix(reports.c.version_id, version_prefix))
        return await fetch_page(tx.connection, query, _to_report, cursor=cursor, limit=limit, newest_first=True)


async def latest_reports(tx: Transaction, version_ids: Collection[str]) -> list[Report]:
    """The latest report for each combination of version, cases, judges and diff base, newest first."""
    return [_to_report(row) for row in await tx.rows(_LATEST, among=list(version_ids))]


async def latest_report_id(tx: Transaction) -> str | None:
    query = sa.select(reports.c.public_id).filter_by(project_id=tx.project.id).order_by(reports.c.id.desc())
    report_id: str | None = await tx.connection.scalar(query.limit(1))
    return report_id


def _conditions(run: RunNumbers, prefix: str = "") -> dict[str, object]:
    return {prefix + field: getattr(run, field) for field in ("version_id", "cases_hash", "own_judges")}


def _run_problems(run: RunNumbers, path: str) -> Iterator[Problem]:
    if not run.cases:
        yield Problem("a run has at least one case", path=f"{path}.cases")
    for field, count in {
        "repeats": run.repeats or 0,
        "examples": run.examples,
        "errors": run.errors,
        "askedHuman": run.asked_human,
        "verdicts": run.verdicts.labelled,
    }.items():
        if count > run.cases:
            yield Problem(f"counts {count} cases, and the run has {run.cases}", path=f"{path}.{field}")


def _diff_problems(run: RunNumbers, diff: DiffNumbers) -> Iterator[Problem]:
    yield from _run_problems(diff.base, "diff.base")
    same_cases = diff.base.cases_hash == run.cases_hash
    if same_cases and diff.base.cases != run.cases:
        yield Problem(f"is {diff.base.cases}, and the run has {run.cases} of the same cases", path="diff.base.cases")
    cases = run.cases if same_cases else run.cases + diff.base.cases
    for field, count in {
        "regressions": diff.regressions,
        "verdicts": sum(diff.verdicts.values()),
        "changedVerdicts": sum(each.cases for each in diff.changed_verdicts or ()),
        "changedOutcomes": sum(each.cases for each in diff.changed_outcomes or ()),
    }.items():
        if count > cases:
            yield Problem(f"counts {count} cases, and the diff has {cases}", path=f"diff.{field}")
    # One case may hold every answer that regressed, but it has only one verdict.
    if diff.regressions < max(diff.verdicts.get("regressed", 0), min(diff.counts.get("regressed", 0), 1)):
        yield Problem("leaves out cases that the diff counts as regressed", path="diff.regressions")


def _to_report(row: Row) -> Report:
    return Report(
        id=row.public_id,
        run=row.run,
        diff=row.diff,
        git_commit=row.git_commit,
        actor=row.actor,
        identity=row.identity,
        key_id=row.key_id,
        created_at=row.created_at,
    )
