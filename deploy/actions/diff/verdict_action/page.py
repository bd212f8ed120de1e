"""The Markdown of the comment and the job summary."""

import re

from verdict_action.job import Job, given
from verdict_action.outcome import Change, Outcome, Result

_HEADLINES = {
    Result.PASSED: "✅ Passed",
    Result.FAILED: "❌ Failed",
    Result.SKIPPED: "⏭️ Skipped",
    Result.ERROR: "❌ Could not compare",
}
_NOTES = {
    Change.NEW: "This rubric is new, so it was compared with itself. Only its errors can fail it.",
    Change.REPAIRED: "The base's copy is not a valid rubric, so this one was compared with itself.",
    Change.DELETED: "This rubric is deleted. Environments run it until `verdict env unset` removes it.",
    Change.UNCHANGED: "This rubric is the same as in the base.",
}
_CUT = "\n\n**The rest is too long to show here.** The job's log has all of it.\n"


def unfinished(job: Job) -> str:
    return _page(job, "⏳ No result yet", None, "If the job has ended, it was stopped before it had one.")


def finished(job: Job, outcome: Outcome) -> str:
    problem = _block(outcome.problem) if outcome.problem else ""
    return _page(job, _HEADLINES[outcome.result], outcome.base, _note(outcome), problem, outcome.markdown)


def fitted(markdown: str, limit: int) -> str:
    """At most `limit` bytes. Lines go whole, since half of one could leave a case's text outside its quoting."""
    if len(encoded := markdown.encode()) <= limit:
        return markdown
    return encoded[: limit - len(_CUT)].rpartition(b"\n")[0].decode() + _CUT


def _page(job: Job, headline: str, base: str | None, *paragraphs: str) -> str:
    subject = ", ".join(_code(text) for text in (job.rubric, given("title")) if text)
    facts = [
        f"Commit {job.pull_request.head[:12]}" if job.pull_request else "",
        f"Base {base[:12]}" if base else "",
        f"[Job]({job.run_url})",
    ]
    parts = [f"## {headline}: {subject}", " · ".join(filter(None, facts)), *paragraphs]
    return "\n\n".join(part.rstrip("\n") for part in parts if part) + "\n"


def _note(outcome: Outcome) -> str:
    if outcome.change is Change.RENAMED and outcome.old_path:
        return f"This rubric was {_code(outcome.old_path)} in the base."
    return _NOTES.get(outcome.change, "") if outcome.change else ""


def _code(text: str) -> str:
    """GitHub finds no markup, mention or link in code."""
    shown = "".join(character if character.isprintable() else " " for character in text)
    ticks = "`" * (1 + max(map(len, re.findall("`+", shown)), default=0))
    return f"{ticks} {shown} {ticks}"


def _block(text: str) -> str:
    """Indented code, which unlike a fence has no end for the text to forge."""
    return "\n".join(f"    {line}" for line in text.encode(errors="replace").decode().splitlines())
