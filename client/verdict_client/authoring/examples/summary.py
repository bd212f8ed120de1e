"""Says which examples were added, which cases were skipped, and who will hold their text."""

from collections.abc import Iterator

from verdict_client.authoring.examples.adding import AddedExamples, QuestionExamples
from verdict_shared.formatting import counted
from verdict_shared.names import short_id
from verdict_shared.rubric.limits import MAX_EXAMPLE_CHARS
from verdict_shared.terminal import escape_line

_MAX_NAMED = 20

WHO_HOLDS_THEM = (
    "Examples are part of the rubric. Its server holds their text once you push or promote it, "
    "and the hub does once you publish it.\nThese cases no longer count towards its agreement, so measure it on others."
)


def summary_lines(result: AddedExamples) -> Iterator[str]:
    if result.added:
        added = f"{'Added' if result.written else 'Would add'} {counted(result.added, 'example')} to {result.file}"
        yield escape_line(f"{added} ({short_id(result.version_id)}).")
    else:
        yield escape_line(f"Nothing to add to {result.file}.")
    for question in result.questions:
        yield from map(escape_line, _question_lines(question, result))


def _question_lines(question: QuestionExamples, result: AddedExamples) -> Iterator[str]:
    covered = sum(bool(each.total) for each in question.answers)
    yield (
        f"{question.id}: {question.added:,} added, {question.total:,} in all, "
        f"for {covered:,} of its {counted(len(question.answers), 'answer')}"
    )
    if too_few := set(question.too_few):
        fewest = sorted((each for each in question.answers if each.answer in too_few), key=lambda each: each.total)
        named = ", ".join(f"{each.answer} ({each.total:,})" for each in fewest[:_MAX_NAMED])
        more = f", and {len(fewest) - _MAX_NAMED:,} more" * (len(fewest) > _MAX_NAMED)
        yield f"  Too few, with {f'under {result.per_answer:,}' if result.per_answer else 'none'}: {named}{more}"
    if count := question.skipped.get("conflicting"):
        lines = ", ".join(map(str, question.conflicting_lines)) + ", ..." * (count > len(question.conflicting_lines))
        yield (
            f"  Skipped {counted(count, 'case')} with conflicting labels: another case or an example has the same "
            f"text and another answer (in {result.cases_file}, line{'s' * (count > 1)} {lines})"
        )
    if count := question.skipped.get("too_long"):
        yield f"  Skipped {counted(count, 'case')} of over {MAX_EXAMPLE_CHARS:,} characters"
    if count := question.skipped.get("not_text"):
        yield f"  Skipped {counted(count, 'case')} with an image, a link to fetch, or no text for this question"
    if result.per_answer and not question.added and not too_few:
        yield f"  Every answer has at least {result.per_answer:,}. To add these cases all the same, pass --all."
