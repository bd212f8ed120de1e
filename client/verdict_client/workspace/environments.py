"""The `environments` section of verdict.yaml. Only `env apply` and `status --check` read it."""

from dataclasses import dataclass
from typing import Annotated

from msgspec import Meta, field

from verdict_client.workspace.project import Workspace
from verdict_shared.documents.nodes import Node, Scalar
from verdict_shared.documents.problems import ProblemReport
from verdict_shared.documents.sections import KeyPath, Proportion, Section, Text
from verdict_shared.documents.typed import Unread, read_section
from verdict_shared.documents.values import Unreadable, is_null, read_pairs, read_text
from verdict_shared.errors import InvalidInput
from verdict_shared.names import check_name
from verdict_shared.wire.environment_changes import MAX_ENVIRONMENTS
from verdict_shared.wire.protection import MAX_APPROVALS, Policy
from verdict_shared.wire.reports import Count

_OTHER_NAMES = "*"


class CasesEntry(Section, frozen=True, kw_only=True):
    """A cases file or its hash, and how to read it. The keys are the options of `verdict env protect`."""

    file: Text
    split: Text | None = None
    input_column: Text | None = None
    expect: dict[str, Text] = field(default_factory=dict)
    sheet: Text | None = None
    encoding: Text | None = None
    fields_of: Text | None = None


class _Protect(Section, frozen=True, kw_only=True):
    after: Text | None = None
    min_agreement: Proportion | None = None
    max_regressions: Count | None = None
    cases: Unread | None = None
    approvals: Annotated[int, Meta(ge=0, le=MAX_APPROVALS)] = 0


class _Environment(Section, frozen=True, kw_only=True):
    protect: _Protect | None = None


@dataclass(frozen=True)
class DeclaredPolicy:
    """`rules` has no cases yet. In `cases`, the key None is for every other name, and each entry has its place."""

    rules: Policy
    cases: dict[str | None, tuple[CasesEntry, KeyPath]]


@dataclass(frozen=True)
class DeclaredEnvironments:
    """An unprotected environment's policy is None. `report` gives the line of a mistake that is found later."""

    policies: dict[str, DeclaredPolicy | None]
    report: ProblemReport


def read_environments(workspace: Workspace) -> DeclaredEnvironments | None:
    """None if the project file lists no environment."""
    if not workspace.has_project_file:
        return None
    project_file, report = workspace.read_project_file_for("environments")
    nodes = _pairs(project_file.environments.node, ("environments",), report) if project_file.environments else {}
    if len(nodes) > MAX_ENVIRONMENTS:
        report.add(("environments",), f"may have at most {MAX_ENVIRONMENTS} environments, and has {len(nodes):,}")
    policies: dict[str, DeclaredPolicy | None] = {}
    for name, node in nodes.items():
        _check_name(name, "environment", path := ("environments", name), report)
        protect = None if is_null(node) else read_section(node, _Environment, report, path).protect
        policies[name] = _read_policy(protect, (*path, "protect"), report) if protect else None
    report.raise_if_any()
    return DeclaredEnvironments(policies, report) if policies else None


def _read_policy(protect: _Protect, path: KeyPath, report: ProblemReport) -> DeclaredPolicy:
    rules = Policy(
        after=protect.after,
        min_agreement=protect.min_agreement,
        max_regressions=protect.max_regressions,
        approvals=protect.approvals,
    )
    cases = _read_cases(protect.cases.node, (*path, "cases"), report) if protect.cases else {}
    if rules.after:
        _check_name(rules.after, "environment", (*path, "after"), report)
    if not rules.has_rule:
        report.add_unless_follow_on(path, "needs a rule: `after`, `minAgreement`, `maxRegressions` or `approvals`")
    if rules.needs_reports and not cases:
        report.add_unless_follow_on(path, "`minAgreement` and `maxRegressions` need `cases`, or any cases would do")
    return DeclaredPolicy(rules, cases)


def _read_cases(node: Node, path: KeyPath, report: ProblemReport) -> dict[str | None, tuple[CasesEntry, KeyPath]]:
    # A mapping with `file: PATH` is one entry, so a rubric that is called "file" is written as `file: {file: PATH}`.
    if isinstance(node, Scalar) or isinstance(_pairs(node, path, ProblemReport("cases")).get("file"), Scalar):
        return {None: (_read_entry(node, path, report), path)}
    cases: dict[str | None, tuple[CasesEntry, KeyPath]] = {}
    for name, entry in _pairs(node, path, report).items():
        if name != _OTHER_NAMES:
            _check_name(name, "rubric", (*path, name), report)
        cases[None if name == _OTHER_NAMES else name] = (_read_entry(entry, (*path, name), report), (*path, name))
    return cases


def _read_entry(node: Node, path: KeyPath, report: ProblemReport) -> CasesEntry:
    if not isinstance(node, Scalar):
        return read_section(node, CasesEntry, report, path)
    try:
        return CasesEntry(file=read_text(node))
    except Unreadable as error:
        report.add_unreadable(path, str(error))
        return CasesEntry(file="")


def _pairs(node: Node, path: KeyPath, report: ProblemReport) -> dict[str, Node]:
    try:
        return read_pairs(node, path, report)
    except Unreadable as error:
        report.add_unreadable(path, str(error))
        return {}


def _check_name(name: str, kind: str, path: KeyPath, report: ProblemReport) -> None:
    try:
        check_name(name, kind)
    except InvalidInput as error:
        report.add(path, error.message)
