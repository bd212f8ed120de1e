"""`--by`: which slice of a column each case is in. Letter case and spaces around a value make no difference."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence

from verdict_client.records import JudgedCase, Run
from verdict_client.runs.case_texts import CaseTexts
from verdict_client.runs.labels import CriterionLevels
from verdict_client.runs.storage import load_cases
from verdict_client.store.database import Store
from verdict_client.workspace.cases.written import normalize_name
from verdict_shared.errors import InvalidInput
from verdict_shared.rubric.outcomes import OUTCOME
from verdict_shared.rubric.schema import Rubric

MAX_SLICES = 1000
MAX_LISTED_SLICES = 100

# A column's value, which is "" for an empty cell. None is for the rest: rare values, and cases that the file has lost.
SliceValue = str | None
ColumnReader = Callable[[JudgedCase], SliceValue]


def column_readers(names: Sequence[str], rubric: Rubric, texts: CaseTexts) -> dict[str, ColumnReader]:
    """Raises for a column that the file lacks, so call it before anything is judged."""
    distinct = {normalize_name(name): name for name in names}
    return {name: _column_reader(name, rubric, texts) for name in distinct.values()}


def _column_reader(name: str, rubric: Rubric, texts: CaseTexts) -> ColumnReader:
    """A run has its cases' splits, sources and labels, so those need no file."""
    wanted = normalize_name(name)
    if wanted == "labelsource":
        return lambda case: case.labels.source
    if wanted == "split":
        if texts.state == "unchanged":
            texts.column(name)  # refuses a file that has no splits
        return lambda case: case.labels.split or ""
    try:
        cell = texts.column(name)
    except InvalidInput:
        questions = [each.id for each in rubric.criteria] + [OUTCOME] * bool(rubric.outcomes)
        if not (question := next((each for each in questions if normalize_name(each) == wanted), None)):
            raise
        return _label_reader(question, CriterionLevels(rubric))
    return lambda case: cell(case.id, case.digest)


def _label_reader(question: str, levels: CriterionLevels) -> ColumnReader:
    return lambda case: "" if (label := case.labels.expected.get(question)) is None else levels.option(question, label)


class Slicing:
    """One column's slices of a run's `cases`. The commonest values get one each, under their commonest spelling."""

    def __init__(self, read: ColumnReader, cases: Iterable[JudgedCase]) -> None:
        spellings = Counter(value.strip() for value in map(read, cases) if value is not None)
        sizes, names = Counter[str](), dict[str, str]()
        for spelling, count in sorted(spellings.items(), key=lambda each: (-each[1], each[0])):
            sizes[spelling.casefold()] += count
            names.setdefault(spelling.casefold(), spelling)
        self._names = {folded: names[folded] for folded, _ in sizes.most_common(MAX_SLICES)}
        self._read = read

    def value_of(self, case: JudgedCase) -> SliceValue:
        return None if (value := self._read(case)) is None else self._names.get(value.strip().casefold())


def slice_run(store: Store, run: Run, columns: Mapping[str, ColumnReader] | None) -> dict[str, Slicing]:
    return {name: Slicing(read, load_cases(store, run.run_id)) for name, read in (columns or {}).items()}


def slice_name(value: SliceValue) -> str:
    return "(others)" if value is None else value or "(empty)"


def chance_of_so_few(agreed: int, cases: int, all_agreed: int, all_cases: int) -> float:
    """Fisher's exact test, one-sided: the chance that so few agree among `cases` that are drawn at random from all."""

    def log_ways(total: int, chosen: int) -> float:
        return math.lgamma(total + 1) - math.lgamma(chosen + 1) - math.lgamma(total - chosen + 1)

    all_missed, scale = all_cases - all_agreed, log_ways(all_cases, cases)
    possible = range(max(0, cases - all_missed), min(agreed, all_agreed) + 1)
    terms = (log_ways(all_agreed, count) + log_ways(all_missed, cases - count) - scale for count in possible)
    return min(1.0, math.fsum(map(math.exp, terms))) if agreed < min(cases, all_agreed) else 1.0
