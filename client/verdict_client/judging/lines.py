"""Judges each line, or each sentence, of a text."""

import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, starmap
from typing import NamedTuple, get_args

import msgspec

from verdict_client.engine.inputs.exhibits import Exhibit
from verdict_client.engine.plan import judging_plan
from verdict_client.engine.text.sentences import MAX_SPLIT_CHARS, numbered_sentences
from verdict_client.judging.evaluate import (
    JudgedSubject,
    insert_evaluation,
    insert_version,
    judge_in_parallel,
)
from verdict_client.judging.line_fields import LineFieldMapping, inputs_for_each_line
from verdict_client.judging.records import JudgedLine, JudgedLines, Unit
from verdict_client.judging.store_options import WITH_TEXT, StoreOptions
from verdict_client.project.references import ResolvedRubric
from verdict_client.records.usage import total_usage
from verdict_client.store.database import Store
from verdict_shared.errors import InvalidInput, TooLarge
from verdict_shared.formatting import excerpt

MAX_LINES = 2_000


class NumberedLine(NamedTuple):
    number: int
    text: str


@dataclass(frozen=True, slots=True)
class JudgedText:
    """The result, with what each of its lines was judged from."""

    result: JudgedLines
    judged: Sequence[JudgedSubject]


def judge_lines(
    resolved: ResolvedRubric,
    text: Exhibit,
    options: LineFieldMapping,
    allow: Sequence[str] | None = None,
    stop: threading.Event | None = None,
) -> JudgedText:
    """Judges each line, and stores nothing. All are checked before any judge is asked; none is asked after `stop`."""
    rubric = resolved.version.rubric
    lines = split_lines(text, options.by, rubric.language)
    judge_inputs = inputs_for_each_line(judging_plan(resolved.version), [line.text for line in lines], options)
    judged = judge_in_parallel(resolved, judge_inputs, allow, stop)
    results = tuple(
        JudgedLine(line=number, text=line, passed=bool(each.evaluation.aggregate.passed), evaluation=each.evaluation)
        for (number, line), each in zip(lines, judged, strict=True)
    )
    outcomes = Counter(each.evaluation.outcome for each in judged)
    result = JudgedLines(
        version_id=resolved.version.id,
        by=options.by,
        passed=all(line.passed for line in results),
        errors=sum(each.evaluation.status == "failed" for each in judged),
        outcomes={outcome.key: outcomes[outcome.key] for outcome in rubric.outcomes},
        lines=results,
        usage=total_usage(each.evaluation.usage for each in judged),
    )
    return JudgedText(result, judged)


def save_lines(store: Store, text: JudgedText, options: StoreOptions = WITH_TEXT) -> JudgedLines:
    """Stores every line's evaluation in one transaction."""
    with store.writing() as connection:
        insert_version(connection, text.judged[0].resolved)
        for line, judged in zip(text.result.lines, text.judged, strict=True):
            subject = f"Line {line.line}: {excerpt(line.text)}" if options.may_quote else f"Line {line.line}"
            insert_evaluation(connection, judged, subject, options=options)
    return msgspec.structs.replace(text.result, kept=True)


def split_lines(text: Exhibit, by: Unit, language: str | None) -> list[NumberedLine]:
    if by not in get_args(Unit):
        raise InvalidInput("A text is judged by `line` or by `sentence`.")
    if text.type == "json":
        raise InvalidInput("That is JSON data, which has no lines of its own. Give it as text, or on standard input.")
    lines = list(islice(_split(text.text.removeprefix("\ufeff"), by, language), MAX_LINES + 1))
    if not lines:
        raise InvalidInput("There is nothing to judge: the text is blank.")
    if len(lines) > MAX_LINES:
        raise TooLarge(f"The text goes over the limit of {MAX_LINES:,} {by}s on line {lines[-1].number:,}. Split it.")
    return lines


def _split(text: str, by: Unit, language: str | None) -> Iterator[NumberedLine]:
    if by == "sentence":
        if len(text) > MAX_SPLIT_CHARS:
            raise TooLarge(f"The text is over the limit of {MAX_SPLIT_CHARS:,} characters for sentences. Split it.")
        return starmap(NumberedLine, numbered_sentences(text, language))
    # Not `splitlines`, which also breaks at a form feed, and so would number lines unlike an editor.
    return (
        NumberedLine(number, line) for number, each in enumerate(text.split("\n"), start=1) if (line := each.strip())
    )
