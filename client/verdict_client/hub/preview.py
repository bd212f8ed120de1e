"""Shows an author what a publication would make public, and finds the parts that look private."""

from collections.abc import Iterator
from typing import Any

import msgspec

from verdict_shared.documents.sections import KeyPath, show_path
from verdict_shared.hub.reference import CardReference
from verdict_shared.rubric.examples import who_holds_examples
from verdict_shared.rubric.frozen import Version
from verdict_shared.sensitive import sensitive_kinds
from verdict_shared.terminal import escape_line
from verdict_shared.wire.hub import Preview, ReportedRun


def preview_lines(preview: Preview, version: Version) -> Iterator[str]:
    yield "This would become public, under your handle and with the time of publishing.\n"
    yield f"Slug:     {preview.slug}\nLicence:  {preview.license}\nVersion:  {preview.version_id}"
    if parent := preview.parent:
        card = CardReference(parent.owner, parent.slug, parent.version_id)
        yield escape_line(f"Parent:   {card} ({parent.license}){f' on {parent.hub}' if parent.hub else ''}")
    yield "\nRubric:"
    yield from (f"  {line}" for line in version.to_yaml().removesuffix("\n").split("\n"))
    if notice := who_holds_examples(version.rubric, "the hub holds, and anyone can read and copy,"):
        yield f"\nExamples: {notice}"
    yield f"\nCases: {len(preview.cases) or 'none'}"
    yield from (f"  {msgspec.json.format(msgspec.json.encode(case), indent=0).decode()}" for case in preview.cases)
    yield f"\nRuns, marked as reported by you: {len(preview.runs) or 'none'}"
    for run in preview.runs:
        yield from _run_lines(run)
    yield ""


def _run_lines(run: ReportedRun) -> Iterator[str]:
    sources = ", ".join(f"{source} {count:,}" for source, count in run.label_sources.items()) or "none"
    yield f"  Cases {run.cases:,}, errors {run.failed:,}, asked a person {run.asked_human:,}; labels: {sources}"
    if run.examples:
        yield f"    Left out of agreement, as examples in the rubric: {run.examples:,}"
    overall = {"(all criteria)": run.agreement, "(verdict)": run.verdicts, "(outcome)": run.outcomes or None}
    for name, each in {**overall, **run.criteria}.items():
        if each:
            interval = f"{each.low:.1%} to {each.high:.1%}"
            yield f"    {name}: {each.agreed:,} of {each.labelled:,} agree ({each.share:.1%}; {interval})"


def find_sensitive(value: Any, path: KeyPath = ()) -> Iterator[str]:
    """Name each place in a JSON value that looks private, without repeating the value. Patterns miss some."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _matches(key, path, "has a key that")
            yield from find_sensitive(item, (*path, key))
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from find_sensitive(item, (*path, index))
    elif isinstance(value, str):
        # Scanned with its key, so that {"apiKey": "..."} matches.
        yield from _matches(f"{path[-1]}: {value}" if path else value, path, "holds what")


def _matches(text: str, path: KeyPath, wording: str) -> Iterator[str]:
    return (f"{show_path(path)} {wording} looks like {kind}" for kind in sensitive_kinds(text))
