"""Describes who answers a question. A judge that questions can share is described once, and they refer to it."""

from collections.abc import Iterator, Sequence

from verdict_server.rubric_view import benchmarks
from verdict_server.rubric_view.records import Entry, Fact
from verdict_server.rubric_view.wording import COMBINATIONS, as_json, setting, stated
from verdict_shared.documents.sections import show_number
from verdict_shared.rubric.judges import DecisionJudge, HumanJudge, Judge, LlmJudge, PanelJudge, RefJudge
from verdict_shared.rubric.rule_text import quoted
from verdict_shared.rubric.schema import Criterion, Rubric

_DEFAULT = "the default judge"
_FOR_CHECKS = "the checks' judge"


class JudgeDescriber:
    """Remembers the shared judges that were referred to, so ask for `shared_judges` last."""

    def __init__(self, rubric: Rubric) -> None:
        self._rubric = rubric
        self._shared: dict[str, Judge] = {}
        self._has_choices = any(each.choices for each in rubric.criteria)

    def of_check(self) -> Fact:
        own = self._rubric.checks_judge
        return self._refer("Judged by", _FOR_CHECKS if own else _DEFAULT, own or self._rubric.default_judge)

    def of_criterion(self, criterion: Criterion) -> Iterator[Fact]:
        if criterion.judge is None:
            yield self._refer("Judged by", _DEFAULT, self._rubric.default_judge)
            return
        for at, judge in enumerate(self._rubric.judges_for(criterion)):
            yield self._describe("And by" if at else "Judged by", judge, on_choice=bool(criterion.choices))

    def shared_judges(self) -> list[Entry]:
        entries: list[Entry] = []
        # Describing one may refer to more.
        while waiting := list(self._shared.items())[len(entries) :]:
            for name, judge in waiting:
                fact = self._describe("Kind", judge, on_choice=None)
                facts = [Fact(fact.label, fact.text, "value"), *fact.details]
                entries.append(Entry(name[0].upper() + name[1:], noun="judge", key=name, facts=facts))
        return entries

    def _refer(self, label: str, name: str, judge: Judge) -> Fact:
        self._shared[name] = judge
        return Fact(label, f"{name}: {_kind(self._rubric.resolve(judge))}")

    def _describe(self, label: str, judge: Judge, *, on_choice: bool | None) -> Fact:
        """`on_choice` is None for a shared judge, which may answer questions of both kinds."""
        if isinstance(judge, RefJudge):
            return self._refer(label, f"the judge {quoted(judge.ref)}", self._rubric.judges[judge.ref])
        name = Fact("Name in results", judge.id or "none", "value", tag="")
        return Fact(label, _kind(judge), details=[*self._details(judge, on_choice), name])

    def _details(self, judge: Judge, on_choice: bool | None) -> Iterator[Fact]:
        match judge:
            case DecisionJudge():
                yield from _model_facts(judge)
                yield from self._confidence_facts(judge, on_choice)
            case LlmJudge():
                yield from _model_facts(judge)
                yield setting("Effort", judge.effort, "the model's default")
                yield setting("Number of answers", str(judge.samples) if judge.samples > 1 else None, "1")
            case HumanJudge():
                yield Fact("Who may rate", ", ".join(map(quoted, judge.raters)) or "anyone")
                yield from stated("Instructions", judge.instructions)
            case PanelJudge():
                votes = "On a question with options, they vote." * (on_choice is None and self._has_choices)
                yield Fact("Panel's answer", COMBINATIONS["majority" if on_choice else judge.combine], "value", votes)
                for number, member in enumerate(judge.judges, start=1):
                    yield self._describe(f"Member {number}", member, on_choice=on_choice)
            case _ if not isinstance(judge, RefJudge):
                yield from benchmarks.benchmark_facts(judge)

    def _confidence_facts(self, judge: DecisionJudge, on_choice: bool | None) -> Iterator[Fact]:
        if not judge.min_confidence:
            return
        yield Fact("Minimum confidence", show_number(judge.min_confidence), "value", "Confidence runs from 0 to 1.")
        label = "When less confident"
        if judge.on_low_confidence == "human":
            other = self._describe(label, judge.escalate_to or HumanJudge(), on_choice=on_choice)
            yield Fact(label, f"the question goes to {other.text}", details=other.details)
        else:
            result = "is used anyway" if judge.on_low_confidence == "accept" else "counts as an error"
            yield Fact(label, f"its answer {result}")


def judges_asked(rubric: Rubric, judges: Sequence[Judge]) -> Iterator[Judge]:
    """Those that may be asked for an answer: these judges, their members, and whoever takes over from an unsure one."""
    for judge in map(rubric.resolve, judges):
        if isinstance(judge, PanelJudge):
            yield from judges_asked(rubric, judge.judges)
            continue
        yield judge
        if isinstance(judge, DecisionJudge) and judge.min_confidence and judge.on_low_confidence == "human":
            yield from judges_asked(rubric, [judge.escalate_to or HumanJudge()])


def _kind(judge: Judge) -> str:
    match judge:
        case DecisionJudge():
            return "a decision model"
        case LlmJudge():
            return "a generative model"
        case HumanJudge():
            return "a person" if judge.required == 1 else f"{judge.required} people"
        case PanelJudge():
            return f"a panel of {len(judge.judges)}"
    return benchmarks.KINDS[type(judge)]


def _model_facts(judge: DecisionJudge | LlmJudge) -> Iterator[Fact]:
    yield Fact("Provider", judge.provider, "value")
    yield setting("Model", judge.model, "the provider's default")
    yield from benchmarks.endpoint_facts(judge.base_url, judge.api_key_env)
    yield from stated("Options", as_json(judge.options) if judge.options else None, "code")
    yield from stated("Instructions", judge.instructions)
