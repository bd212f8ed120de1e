"""Rules for judge `ref`s: each names a judge, none is circular, and they do not multiply without end."""

from collections import Counter

from verdict_shared.documents.report import Report, suggest
from verdict_shared.documents.sections import KeyPath
from verdict_shared.rubric.expansion import expanded_sizes
from verdict_shared.rubric.judges import RefJudge
from verdict_shared.rubric.limits import MAX_JUDGES
from verdict_shared.rubric.schema import Rubric


def check_refs(rubric: Rubric, report: Report) -> bool:
    """Whether every ref can safely be followed."""
    written = Counter(_owner(path) for path, _ in rubric.written_judges())
    refs = {path: judge.ref for path, judge in rubric.written_judges() if isinstance(judge, RefJudge)}
    targets: dict[KeyPath, list[KeyPath]] = {owner: [] for owner in written}
    for path, name in refs.items():
        if name in rubric.judges:
            targets[_owner(path)].append(("judges", name))
    sizes = expanded_sizes(written, targets, ceiling=MAX_JUDGES + 1)

    for path, name in refs.items():
        if name not in rubric.judges and report.readable((*path, "ref")):
            hint = suggest(name, rubric.judges)
            report.add((*path, "ref"), f"no judge under `judges` is named {name[:100]!r}; {hint}")
        elif name in rubric.judges and ("judges", name) not in sizes and path[0] == "judges":
            report.add((*path, "ref"), f"circular: following {name[:100]!r} never ends; name another judge")
    too_many = {owner for owner, size in sizes.items() if size > MAX_JUDGES}
    for owner in sizes:
        if owner in too_many and too_many.isdisjoint(targets[owner]):
            report.add(owner, f"comes to more than {MAX_JUDGES} judges, with those that it refers to; use fewer")
    return not too_many and all(("judges", name) in sizes for name in refs.values())


def _owner(path: KeyPath) -> KeyPath:
    """The place of the outermost judge, or list of judges, around the one at `path`."""
    return path[: {"judges": 2, "criteria": 3}.get(str(path[0]), 1)]
