"""Starts a rubric for the local model from labelled cases: one choice, whose options are the labels in a column."""

import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

from verdict_client.files import display_path, replace_file
from verdict_client.records import Record
from verdict_client.runs.cases import CaseSource
from verdict_client.versions.copy import check_destination, check_overwrite, encode_for_file
from verdict_client.workspace.cases.written import list_names, normalize_name
from verdict_shared.documents.problems import suggest
from verdict_shared.errors import InvalidInput
from verdict_shared.formatting import counted
from verdict_shared.names import slugify
from verdict_shared.rubric.examples import comparable
from verdict_shared.rubric.frozen import freeze
from verdict_shared.rubric.judges import DecisionJudge
from verdict_shared.rubric.limits import MAX_OPTIONS
from verdict_shared.rubric.reading import read_rubric
from verdict_shared.rubric.schema import Choice, Criterion, Field, Rubric
from verdict_shared.terminal import escape_line


class NewRouter(Record, frozen=True, kw_only=True):
    """`options` has the number of cases with each label."""

    file: str
    version_id: str
    criterion: str
    options: dict[str, int]
    warnings: list[str]


def write_router(source: CaseSource, column: str, to: Path, *, force: bool) -> NewRouter:
    """The criterion and the field are named after their columns, so that other commands find those unaided."""
    check_destination(to)
    if to.exists() and source.path.exists() and to.samefile(source.path):
        raise InvalidInput(f"{display_path(to)} holds the cases. Choose another file with --to.", code="file_exists")
    check_overwrite(to, force=force)
    options, text = _count_labels(source, column), source.columns.input
    name = column.removeprefix("expected.")
    choices = tuple(Choice(id=option) for option in options)
    criterion = Criterion(id=_identifier(name, "label"), name=name, choices=choices)
    rubric = Rubric(
        name=escape_line(to.stem),
        fields=(Field(key=_identifier(text, "text"), label=text),) if text else (),
        default_judge=DecisionJudge(provider="local"),
        criteria=(criterion,),
    )
    version = freeze(rubric, display_path(to))
    read_rubric(content := encode_for_file(version, to), display_path(to))  # a label may be too long for an option
    replace_file(to, content)
    lone = [option for option, count in options.items() if count == 1]
    return NewRouter(
        file=display_path(to),
        version_id=version.id,
        criterion=criterion.id,
        options=options,
        warnings=[f"only one case has each of these labels, which may be typos: {list_names(lone)}"] if lone else [],
    )


def _count_labels(source: CaseSource, column: str) -> dict[str, int]:
    """Labels that differ only in letter case, spacing or typography are one option, in its commonest spelling."""
    # With no criteria yet, the cases' inputs are still checked as the router will read them.
    file = replace(source, by=(column,)).open(Rubric(name=column, criteria=()))
    spellings: dict[str, Counter[str]] = {}
    names, wanted = dict[str, str](), normalize_name(column)
    for case in file.cases():
        names |= {normalize_name(name): name for name in case.columns}
        if source.includes(case) and (label := case.columns.get(names.get(wanted, ""), "").strip()):
            spellings.setdefault(comparable(label), Counter())[label] += 1
        if len(spellings) > MAX_OPTIONS:
            raise InvalidInput(f"{column} has over {MAX_OPTIONS} different labels, which is the limit of a choice.")
    file.report.raise_if_any()
    if names and wanted not in names:
        raise InvalidInput(f"{source.name} has no column {column[:100]!r}; {suggest(column, names.values())}")
    if len(spellings) < 2:
        raise InvalidInput(f"{column} has {counted(len(spellings), 'label')}, and a choice needs at least 2.")
    return {each.most_common(1)[0][0]: each.total() for _, each in sorted(spellings.items())}


def _identifier(column: str, otherwise: str) -> str:
    return re.sub(r"^[^a-z]+", "", slugify(column)).replace("-", "_") or otherwise
