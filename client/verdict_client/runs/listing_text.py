"""What `verdict runs` prints."""

from collections.abc import Sequence

from verdict_client.records.usage import format_cost
from verdict_client.runs.listing import ListedRun
from verdict_shared.formatting import Table, counted, excerpt
from verdict_shared.names import short_id
from verdict_shared.times import format_time

# Enough to tell any two runs apart, and every command takes the start of an id.
_RUN_ID_CHARS = len("run_") + 12


def runs_table(runs: Sequence[ListedRun]) -> Table:
    headings = ["Run", "When", "Rubric", "Version", "File", "Cases", "Agreement", "Calls", "Cost", "Status"]
    return Table(headings, map(_row, runs))


def _row(run: ListedRun) -> list[str | None]:
    return [
        run.run_id[:_RUN_ID_CHARS],
        format_time(run.at) if run.at else None,
        excerpt(run.rubric, 40) + (f" ({run.model})" if run.model else ""),
        short_id(run.version_id),
        _file(run),
        _cases(run),
        _agreement(run),
        None if run.calls is None else f"{run.calls:,}",
        format_cost(run.cost) if run.calls else None,
        _status(run),
    ]


def _file(run: ListedRun) -> str | None:
    remarks = [f"sheet {run.sheet}"] if run.sheet else []
    remarks += [f"split {run.split}"] if run.split else []
    remarks += [run.file_state] if run.file_state in ("changed", "gone") else []
    return (run.file or "(no file)") + (f" ({', '.join(remarks)})" if remarks else "")


def _cases(run: ListedRun) -> str | None:
    if part := run.part:
        return f"{'first' if part.seed is None else 'sample'} {part.cases:,} of {part.of:,}"
    return None if run.cases is None else f"{run.cases:,}"


def _agreement(run: ListedRun) -> str | None:
    if run.agreement is None:
        return None
    return f"{run.agreement:.1%}" + ("" if run.agreement_of == "answers" else f" of {run.agreement_of}")


def _status(run: ListedRun) -> str:
    if run.status == "errors" and run.failed:
        return counted(run.failed, "error")
    return run.status if run.status in ("complete", "errors") else f"{run.status}, {run.judged:,} done"
