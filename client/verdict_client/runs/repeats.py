"""`--repeat`: a series of runs that each ask afresh. They are ordinary runs, which name the series in `repeat_ids`.

The last one stands for the series, since it is the one that a later command reuses.
"""

import functools
from collections.abc import Sequence

import msgspec

from verdict_client.engine.slots import ModelChoice
from verdict_client.project.references import ResolvedRubric
from verdict_client.records import Run
from verdict_client.runs.cases import CheckedCases
from verdict_client.runs.flips import count_flips, report_flips
from verdict_client.runs.runner import Runner, followed_by
from verdict_client.runs.storage import load_summary
from verdict_client.store.database import Store
from verdict_client.store.rows import decode

MAX_REPEATS = 100


def run_with_flips(
    runner: Runner, resolved: ResolvedRubric, cases: CheckedCases, times: int | None, choice: ModelChoice | None = None
) -> Run:
    """The last of that many runs, with their `flips`. With no `times` it is an ordinary run."""
    if times is None:
        return runner.run(resolved, cases, choice=choice)
    run = repeat_run(runner, resolved, cases, times, choice)
    if not (runs := load_repeats(runner.store, run)):
        return run
    return msgspec.structs.replace(run, flips=report_flips(count_flips(runner.store, runs), runs))


def repeat_run(
    runner: Runner, resolved: ResolvedRubric, cases: CheckedCases, times: int, choice: ModelChoice | None = None
) -> Run:
    return as_series(runner.store, runner.run_afresh(resolved, cases, times, choice))


def as_series(store: Store, runs: Sequence[Run]) -> Run:
    """Records that these runs belong together. Returns the last, with the calls and warnings of all."""
    run_ids = tuple(run.run_id for run in runs) if len(runs) > 1 else ()
    summaries = [msgspec.structs.replace(load_summary(store, run_id), repeat_ids=run_ids) for run_id in run_ids]
    with store.writing() as connection:
        for each in summaries:
            connection.execute("UPDATE runs SET summary = ? WHERE id = ?", [msgspec.json.encode(each), each.run_id])
    warnings = tuple(dict.fromkeys(warning for run in runs for warning in run.warnings))
    return msgspec.structs.replace(functools.reduce(followed_by, runs), repeat_ids=run_ids, warnings=warnings)


def load_repeats(store: Store, run: Run) -> list[Run]:
    return [load_summary(store, run_id) for run_id in run.repeat_ids]


def find_repeats(store: Store, run: Run) -> list[Run]:
    """The run's own repeats, or else the latest that asked the same of the same models, best on the same cases."""
    if run.repeat_ids:
        return load_repeats(store, run)
    query = "SELECT summary FROM runs WHERE version_id = ? AND summary IS NOT NULL ORDER BY number DESC"
    with store.connect() as connection:
        others = (decode(row[0], Run) for row in connection.execute(query, [run.version_id]))
        alike = (each for each in others if each.repeat_ids and _judges(each) == _judges(run))
        best = max(alike, key=lambda each: each.inputs_hash == run.inputs_hash, default=None)
    return load_repeats(store, best) if best else []


def _judges(run: Run) -> object:
    return run.repointed_to, run.server_hash, run.questions_hash, run.models
