"""Compares, reports and gates. The exit code comes from the comparison alone, never from the comment."""

import os
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from verdict_action import page, runner
from verdict_action.comments import Comment, NotCommented
from verdict_action.compare import compare
from verdict_action.job import Job, flag
from verdict_action.outcome import CannotCompare, Change, Outcome, Result

_SUMMARY_LIMIT = 2**20


def main() -> int:
    job = Job.current()
    scratch = Path(tempfile.mkdtemp(prefix="verdict-diff-", dir=os.environ["RUNNER_TEMP"]))
    comment = Comment(job, job.pull_request) if job.pull_request else None
    try:
        if not flag("comment"):
            comment = None
        if comment:
            # The last commit's result goes first, so that it cannot outlive a job that is cancelled or killed.
            with suppress(NotCommented):
                comment.write(page.unfinished(job), create=False)
        outcome = compare(job, scratch)
    except (CannotCompare, OSError) as error:
        outcome = Outcome(Result.ERROR, problem=str(error))

    markdown = page.finished(job, outcome)
    (markdown_file := scratch / "diff.md").write_text(markdown, encoding="utf-8")
    runner.add_summary(page.fitted(markdown, _SUMMARY_LIMIT))
    _annotate(job, outcome)
    runner.set_outputs(
        {
            "result": outcome.result,
            "change": outcome.change,
            "base": outcome.base,
            "markdown-file": str(markdown_file),
            "comment-url": _publish(comment, markdown, outcome) if comment else None,
        }
    )
    return int(outcome.blocks)


def _annotate(job: Job, outcome: Outcome) -> None:
    if outcome.result is Result.ERROR:
        runner.annotate("error", f"{job.rubric} could not be compared with its base.\n{outcome.problem}")
    elif outcome.result is Result.FAILED:
        runner.annotate("error", f"{job.rubric} did not pass. The job summary says why.")
    elif outcome.change is Change.REPAIRED:
        runner.annotate("warning", f"{job.rubric} is not valid in the base, so regressions could not be looked for.")


def _publish(comment: Comment, markdown: str, outcome: Outcome) -> str | None:
    try:
        # A pull request that leaves the rubric alone gets no new comment, unless it is blocked.
        return comment.write(markdown, create=outcome.blocks or outcome.change is not Change.UNCHANGED)
    except NotCommented as reason:
        runner.annotate("warning", f"The comment was not written, so see the job summary. {reason}")
        return None


if __name__ == "__main__":
    sys.exit(main())
