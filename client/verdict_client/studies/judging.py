"""Turns a study's rows into the cases of ordinary runs. No case depends on a bar or on an answer."""

import heapq
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from blake3 import blake3

from verdict_client.authoring.templates import template_version
from verdict_client.engine.permissions import STRANGERS_INPUTS
from verdict_client.engine.slots import ModelChoice
from verdict_client.files import file_lock
from verdict_client.project.references import ResolvedRubric
from verdict_client.records import Run
from verdict_client.runs.cases import CaseSource, CheckedCases, check_cases
from verdict_client.runs.dry_run.estimate import PlannedRun
from verdict_client.runs.runner import Runner
from verdict_client.runs.storage import require_folder
from verdict_client.store.database import Store
from verdict_client.studies.ads import opening_line
from verdict_client.studies.briefs import brief_id, check_count
from verdict_client.studies.kinds import KINDS, kind_of
from verdict_client.studies.rows import AdTable, Brief, KeywordTable
from verdict_client.studies.storage import RunKey, Study, load_study, save_study
from verdict_client.workspace.cases.table_cases import Columns
from verdict_shared.errors import NotFound

_BRIEF_TEMPLATE = "ad-brief-scorer"
# A brief's odds are judged against the opening lines of this many of the longest-running ads.
_LASTING_ADS = 10

CaseRecord = dict[str, Any]


class StudyRun(NamedTuple):
    resolved: ResolvedRubric
    cases: CheckedCases

    @property
    def key(self) -> RunKey:
        return RunKey(version_id=self.resolved.version.id, cases_hash=self.cases.cases_hash)


class PlannedStudy(NamedTuple):
    """`runs` has that of its rows, and then that of any new briefs."""

    study: Study
    runs: list[StudyRun]

    def for_estimate(self, runner: Runner) -> list[PlannedRun]:
        return [PlannedRun(runner, *each, _choice(self.study)) for each in self.runs]


def template_rubric_of(name: str) -> ResolvedRubric:
    return ResolvedRubric(template_version(name), None)


@contextmanager
def plan_study(
    store: Store,
    name: str,
    table: AdTable | KeywordTable,
    *,
    bar: int,
    briefs: Sequence[Brief] = (),
    choice: ModelChoice | None = None,
) -> Iterator[PlannedStudy]:
    """Nothing is written. The same rows and model are one study, which keeps its briefs unless others are given."""
    model, kind, records = str(choice) if choice else None, kind_of(table), row_cases(table)
    study_id = "study_" + blake3(msgspec.json.encode((table, model))).hexdigest(length=12)
    with ExitStack() as stack:
        runs = [stack.enter_context(_open_run(KINDS[kind].template, records, name))]
        study = Study(
            id=study_id,
            kind=kind,
            name=name,
            rows=len(records),
            created_at=datetime.now(UTC),
            model=model,
            bar=bar,
            run=runs[0].key,
            table=table,
        )
        with suppress(NotFound):
            study = msgspec.structs.replace(load_study(store, study_id), name=name, bar=bar, run=study.run)
        if briefs:
            runs.append(stack.enter_context(_open_briefs(study, briefs)))
            study = msgspec.structs.replace(study, briefs=tuple(briefs), briefs_run=runs[-1].key)
        yield PlannedStudy(study, runs)


def run_study(runner: Runner, planned: PlannedStudy) -> list[Run]:
    """A rerun that was stopped among the briefs does not ask about the rows once more."""
    choice, (first, *later) = _choice(planned.study), planned.runs
    is_done = any(runner.is_rerunning(*each, choice) for each in later)
    runs = [(runner.as_finished() if is_done else runner).run(*first, choice=choice)]
    runs += (runner.run(*each, choice=choice) for each in later)
    save_study(runner.store, planned.study)
    return runs


def add_brief(store: Store, study_id: str, brief: Brief) -> None:
    """Scores it. A brief that the study has already is not added again."""
    _change_briefs(store, study_id, lambda briefs: list(dict.fromkeys([*briefs, brief])))


def remove_brief(store: Store, study_id: str, removed_id: str) -> None:
    _change_briefs(store, study_id, lambda briefs: [each for each in briefs if brief_id(each) != removed_id])


def _change_briefs(store: Store, study_id: str, change: Callable[[Sequence[Brief]], Sequence[Brief]]) -> None:
    # One at a time, or the later of two would save the study without the other's brief.
    with file_lock(require_folder(store).folder / "runs" / f"{study_id}.lock"):
        study, key = load_study(store, study_id), None
        if briefs := change(study.briefs):
            with _open_briefs(study, briefs) as run:
                Runner(store).run(*run, choice=_choice(study))
            key = run.key
        save_study(store, msgspec.structs.replace(study, briefs=tuple(briefs), briefs_run=key))


def row_cases(table: AdTable | KeywordTable) -> list[CaseRecord]:
    """In the table's order. A case's id is its line, as in `line-7`."""
    if isinstance(table, AdTable):
        return [
            _case(
                f"line-{ad.line}", ad=ad.text, headline=ad.headline, visual=ad.visual, call_to_action=ad.call_to_action
            )
            for ad in table.ads
        ]
    return [
        _case(
            f"line-{result.line}",
            keyword=keyword.keyword,
            title=result.title,
            url=result.link,
            snippet=result.snippet,
            published=result.published,
            domain_rating=None if result.domain_rating is None else f"{result.domain_rating:g}",
            today=str(table.year),  # with the day, no answer could be used again tomorrow
        )
        for keyword in table.keywords
        for result in keyword.results
    ]


def _case(name: str, **fields: str | None) -> CaseRecord:
    return {"name": name, "inputs": {key: value for key, value in fields.items() if value}}


def _choice(study: Study) -> ModelChoice | None:
    return ModelChoice.parse(study.model) if study.model else None


@contextmanager
def _open_briefs(study: Study, briefs: Sequence[Brief]) -> Iterator[StudyRun]:
    check_count(briefs)
    ads = study.table.ads if isinstance(study.table, AdTable) else ()
    lasting = "\n".join(sorted(map(opening_line, heapq.nlargest(_LASTING_ADS, ads, key=lambda ad: ad.days))))
    playbook = f"The category's longest-running ads open with these lines:\n{lasting}"
    records = [
        _case(each.name, brief=each.text, product_facts=each.facts, brand=each.brand, playbook=playbook)
        for each in briefs
    ]
    with _open_run(_BRIEF_TEMPLATE, records, "the briefs") as run:
        yield run


@contextmanager
def _open_run(template: str, records: list[CaseRecord], name: str) -> Iterator[StudyRun]:
    resolved = template_rubric_of(template)
    source = CaseSource(Path(), Columns(), access=STRANGERS_INPUTS, known_as=name, records=lambda: records)
    with check_cases(resolved.version.rubric, source) as cases:
        yield StudyRun(resolved, cases)
