"""Flip rates, and the cases that flip, as tables for a terminal."""

from collections.abc import Iterator

from verdict_client.records.case_texts import excerpt_of
from verdict_client.records.flips import FlipRate, FlipRates, Flips, QuestionKind
from verdict_shared.formatting import Output, Table, counted

_MAX_CASES = 20


def question_name(kind: QuestionKind, question_id: str | None) -> str:
    return f"({kind})" if question_id is None else question_id + " (check)" * (kind == "check")


def named_rates(flips: FlipRates) -> Iterator[tuple[str, FlipRate]]:
    for name, rate in (("(outcome)", flips.outcomes), ("(verdict)", flips.verdicts)):
        if rate:
            yield name, rate
    yield from ((question_name("check", name), rate) for name, rate in flips.checks.items())
    yield from flips.criteria.items()


def flips_output(flips: Flips | None) -> Output:
    if flips is None:
        return
    yield f"\nOver {len(flips.run_ids)} runs, of which the last is shown above:\n"
    yield Table(
        ["Question", "Flip rate", "Cases that flipped"],
        ([name, f"{each.flip_rate:.1%}", f"{each.flipped:,} of {each.cases:,}"] for name, each in named_rates(flips)),
    )
    yield "\nThe flip rate is the chance that two runs answer a case differently."
    if flips.agreement:
        least, most = (f"{pick(flips.agreement):.1%}" for pick in (min, max))
        spread = f"{least} in every run" if least == most else f"between {least} and {most}"
        yield f"Agreement with all the labels was {spread}."
    if flips.cases:
        yield "\nCases that flip, least stable first:\n"
        yield Table(
            ["Case", "Question", "Answers", "Where", "Text"],
            (
                [
                    case.case[:100],
                    question_name(each.kind, each.id),
                    _answers(each.answers),
                    case.location,
                    case.text and excerpt_of(case.text),
                ]
                for case in flips.cases[:_MAX_CASES]
                for each in case.flips
            ),
        )
    if len(flips.cases) > _MAX_CASES:
        yield f"and {counted(len(flips.cases) - _MAX_CASES, 'more case')}, which --json lists"


def _answers(answers: dict[str, int]) -> str:
    return ", ".join(f"{answer} ({count})" for answer, count in answers.items())
