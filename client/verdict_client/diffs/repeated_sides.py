"""The runs of `diff --repeat`, for a base and a head that are both versions."""

from verdict_client.project.references import ResolvedRubric
from verdict_client.records import Run
from verdict_client.runs.cases import CheckedCases
from verdict_client.runs.repeats import as_series, repeat_run
from verdict_client.runs.runner import Runner

Job = tuple[ResolvedRubric, CheckedCases]


def repeat_sides(runner: Runner, base: Job, head: Job, times: int, *, same_questions: bool) -> tuple[Run, Run]:
    """Each side's last run. With `same_questions` and models, the head scores each of the base's runs."""
    if base[0].version.id == head[0].version.id:  # one series, so that an interrupted one says how far it got
        runs = runner.run_afresh(*base, 2 * times)
        return as_series(runner.store, runs[:times]), as_series(runner.store, runs[times:])
    if same_questions:
        runs = runner.run_afresh(*base, times)
        rescored = [runner.reusing().run(*head, seed=run) for run in runs]
        return as_series(runner.store, runs), as_series(runner.store, rescored)
    old = runner.as_finished().run(*base) if runner.has_interrupted_rerun(*head) else None
    if old is None or max(len(old.repeat_ids), 1) != times:
        old = repeat_run(runner, *base, times)
    return old, repeat_run(runner, *head, times)
