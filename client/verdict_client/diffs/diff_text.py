"""A diff as text: sentences that the CLI and watch share, tables for a terminal, and Markdown for a pull request."""

import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from verdict_client.diffs.finding_text import describe_conclusion, score_lines, sections
from verdict_client.diffs.records import CHANGES, NEAR_FLIP, AnswerDiff, Cause, Diff, DiffKind, Side, SideAnswer
from verdict_client.records.usage import describe_usage
from verdict_shared.documents.sections import show_number
from verdict_shared.formatting import Output, Table, counted
from verdict_shared.names import short_id
from verdict_shared.report_text import describe_transitions, state_name
from verdict_shared.terminal import escape_line

_KINDS: dict[DiffKind, str] = {
    "rubric_change": "only the questions differ",
    "policy_change": "only the policy differs",
    "model_change": "only the model differs",
    "same_conditions": "the questions, policy, model and cases are the same",
}
_CAUSES: dict[Cause, str] = {
    "questions": "the questions",
    "policy": "the policy",
    "model": "the model",
    "cases": "the cases",
}
_NO_ANSWER = {"pending": "to a person", "error": "error", "excluded": "no answer"}
# The limit for each of the Markdown's two lists, so that it stays under the 65,536 characters of a GitHub comment.
_MAX_LIST_BYTES = 20_000
_ANSWER_HEADINGS = ["Change", "Case", "Criterion", "Label", "Base", "Head", "Where", "Input"]
_MAX_SECTIONS_BYTES = 12_000


def describe_causes(diff: Diff) -> str:
    if diff.kind in _KINDS:
        return _KINDS[diff.kind]
    *others, last = (_CAUSES[cause] for cause in diff.causes)
    return f"{', '.join(others)} and {last} differ, and a change may come from any" if others else f"{last} differ"


def changed_lines(diff: Diff, quote: Callable[[str], str] = str) -> list[str]:
    """A line on the verdicts that changed, and one on the outcomes. `quote` escapes the rubric author's text."""

    def outcome(key: str | None, tone: str) -> str:
        return state_name(tone) if key is None else f"{quote(key)} ({tone})"

    verdicts = [(state_name(each.base), state_name(each.head), each.cases) for each in diff.changed_verdicts]
    outcomes = [
        (outcome(each.base, each.base_tone), outcome(each.head, each.head_tone), each.cases)
        for each in diff.changed_outcomes
    ]
    kinds = (("verdict", verdicts, diff.verdicts), ("outcome", outcomes, diff.outcomes))
    return [
        f"{describe_transitions(noun, changes)}." for noun, changes, counts in kinds if changes or any(counts.values())
    ]


def side_cells(side: Side) -> list[str | None]:
    """A side's table cells: cases, errors, mean score and answering models."""
    models = ", ".join(dict.fromkeys(model.answered for model in side.models)) or None
    score = None if side.mean_score is None else show_number(side.mean_score)
    return [f"{side.cases:,}", f"{side.errors:,}", score, models]


def describe_answer(answer: AnswerDiff, side: SideAnswer) -> str:
    if side.answer is None:
        return _NO_ANSWER[side.status]
    if answer.near_flip:
        return f"{side.answer} (margin {side.margin:.2f})"
    if answer.criterion is None and side.score is not None:
        return f"{side.answer} ({show_number(side.score)})"
    share = (side.probabilities or {}).get(side.answer)
    return side.answer if share is None else f"{side.answer} ({share:.0%})"


class _AnswerRow(NamedTuple):
    change: str
    case: str
    criterion: str
    label: str | None
    base: str | None
    head: str | None
    location: str | None
    excerpt: str | None


def _count_table(diff: Diff) -> tuple[list[str], list[list[str]]]:
    """The headings and rows of the table that counts each kind of change."""
    counts = {name: [tally[name] for tally in diff.tallies.values()] for name in (*CHANGES, NEAR_FLIP)}
    lines = [[name, *(f"{count:,}" for count in row)] for name, row in counts.items() if any(row)]
    return ["Change", *(f"{noun.capitalize()}s" for noun in diff.tallies)], lines


def _answer_rows(diff: Diff, limit: int) -> tuple[list[_AnswerRow], int]:
    """The first `limit` answers that changed or nearly did, worst first, and how many more there are."""
    changed = ((answer, case) for case in diff.cases for answer in case.answers if not _both_ask_a_person(answer))
    answers = sorted(changed, key=lambda each: each[0].rank)
    listed = [
        _AnswerRow(
            _change(answer),
            case.case,
            answer.criterion or "(verdict)",
            answer.label,
            *_sides(answer),
            case.location,
            case.excerpt,
        )
        for answer, case in itertools.islice(answers, limit)
    ]
    return listed, len(answers) - len(listed)


def _both_ask_a_person(answer: AnswerDiff) -> bool:
    return all(side and side.status == "pending" for side in (answer.base, answer.head))


def _column_count(rows: Sequence[_AnswerRow]) -> int:
    """The last two columns are left out when no case was found in its file."""
    return len(_ANSWER_HEADINGS) - 2 * (not any(row.location for row in rows))


def _change(answer: AnswerDiff) -> str:
    first, *others = *answer.classes, *["unstable"] * answer.unstable
    return first + "".join(f" ({each})" for each in others)


def _sides(answer: AnswerDiff) -> tuple[str | None, str | None]:
    base, head = (describe_answer(answer, side) if side else None for side in (answer.base, answer.head))
    return base, head


def _describe_spending(diff: Diff) -> str:
    reused = f", and reused {counted(diff.reused_answers, 'stored answer')}" if diff.reused_answers else ""
    return f"It took {describe_usage(diff.usage)}{reused}."


def diff_output(diff: Diff, limit: int) -> Output:
    yield f"{diff.kind}: {describe_causes(diff)}. {_describe_spending(diff)}\n"
    yield Table(
        ["", "Version", "Cases", "Errors", "Mean score", "Answered by", "Run"],
        (
            [name, short_id(side.version_id), *side_cells(side), side.run_id + " (stored)" * side.reused]
            for name, side in (("base", diff.base), ("head", diff.head))
        ),
    )
    if diff.differences:
        yield ""
    for difference in diff.differences:
        yield f"  {difference.part:<9}  {escape_line(difference.text)}"
    listed, more = _answer_rows(diff, limit)
    if listed:
        yield ""
        columns = _column_count(listed)
        yield Table(_ANSWER_HEADINGS[:columns], (row._replace(case=row.case[:60])[:columns] for row in listed))
    if more:
        yield f"and {more:,} more, which --limit or --json lists"
    yield ""
    yield Table(*_count_table(diff))
    for section in sections(diff):
        yield f"\n{escape_line(section.title)}:\n"
        if section.rows:
            yield Table(section.headings, section.rows)
        if section.note:
            yield section.note
    yield ""
    yield from map(escape_line, (*changed_lines(diff), *score_lines(diff), describe_conclusion(diff)))


def diff_markdown(diff: Diff, conditions: Sequence[str], failed: Sequence[str], limit: int) -> str:
    outcome = "fails" if failed else "passes" if conditions else diff.conclusion
    blocks = [
        [f"### Verdict diff of {_code_span(diff.head.name)}: {outcome}"],
        [f"**{diff.kind}**: {describe_causes(diff)}. {_describe_spending(diff)}"],
        [f"**{describe_conclusion(diff, _code_span)}**"],
        *([line] for line in (*changed_lines(diff, _code_span), *score_lines(diff))),
        [f"- :x: {failure}" for failure in failed],
        [f"- :warning: {_code_span(warning, 500)}" for warning in diff.warnings[:10]],
        _markdown_table(["", "Version", "Cases", "Errors", "Mean score", "Answered by"], _side_rows(diff)),
        *_rubric_blocks(diff),
        *_section_blocks(diff),
        *_case_blocks(diff, limit),
        _markdown_table(*_count_table(diff)),
    ]
    return "\n\n".join("\n".join(block) for block in blocks if block)


def _side_rows(diff: Diff) -> Iterator[list[str]]:
    for name, side in (("Base", diff.base), ("Head", diff.head)):
        *numbers, models = side_cells(side)
        yield [name, _cell(short_id(side.version_id)), *(number or "" for number in numbers), _cell(models)]


def _rubric_blocks(diff: Diff) -> list[list[str]]:
    lines = _within_size_limit(f"- {each.part}: {_code_span(each.text, 1000)}" for each in diff.differences)
    more = len(diff.differences) - len(lines)
    return [["#### The rubric"], lines + [f"- and {more:,} more"] * bool(more)] if lines else []


def _section_blocks(diff: Diff) -> Iterator[list[str]]:
    found = list(sections(diff, _code_span))
    for title, headings, rows, note in found:
        table = _markdown_table(headings, ([_cell(name), *(each or "" for each in cells)] for name, *cells in rows))
        lines = _within_size_limit(table, _MAX_SECTIONS_BYTES // len(found)) if rows else []
        yield from ([f"#### {title}"], lines)
        if more := len(table) - max(len(lines), 2):
            yield [f"And {more:,} more, which `--json` lists."]
        yield [note] if note else []


def _case_blocks(diff: Diff, limit: int) -> list[list[str]]:
    listed, more = _answer_rows(diff, limit)
    columns = _column_count(listed)
    lines = _within_size_limit(
        _markdown_table(_ANSWER_HEADINGS[:columns], ([row.change, *map(_cell, row[1:columns])] for row in listed))
    )
    more += len(listed) - (len(lines) - 2)
    return [["#### Cases"], lines, [f"And {more:,} more, which `--json` lists."] * bool(more)] if listed else []


def _within_size_limit(lines: Iterable[str], limit: int = _MAX_LIST_BYTES) -> list[str]:
    fitting, size = [], 0
    for line in lines:
        if (size := size + len(line.encode())) > limit:
            break
        fitting.append(line)
    return fitting


def _markdown_table(headings: Sequence[str], cells: Iterable[Sequence[str]]) -> list[str]:
    return [f"| {' | '.join(row)} |" for row in (headings, ["---"] * len(headings), *cells)]


def _cell(text: str | None) -> str:
    # A pipe ends a cell even inside a code span.
    return _code_span(text).replace("|", "\\|") if text else ""


def _code_span(text: str, limit: int = 100) -> str:
    text = escape_line(text[:limit]) + "…" * (len(text) > limit)
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text or text != text.strip() else f"`{text}`"
