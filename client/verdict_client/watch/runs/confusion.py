"""Arranges one question's confusions as a table of options and as a matrix."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Literal, NamedTuple

from verdict_client.records.classification import Classification, Confusion, OptionScore
from verdict_client.watch.runs.answers import FEW_OPTIONS

OptionOrder = Literal["rubric", "f1", "recall", "precision"]

SHADES = 4
# So that a group of the matrix fits on a phone.
MAX_GROUP = 7


class MatrixCell(NamedTuple):
    """`shade` is from 1 to `SHADES`, and grows with the cell's share of its row."""

    cases: int
    shade: int


class OptionRow(NamedTuple):
    """`mistaken_for` is commonest first, and `cells` has the row's cells that are not empty, by answer."""

    score: OptionScore
    mistaken_for: list[Confusion]
    cells: dict[str, MatrixCell]


class ConfusionView(NamedTuple):
    """`rows` are in the `order` of the table, and `matrix` in that of the `columns`.

    Options that were neither labelled nor given are left out, and counted as `unused`.
    """

    order: OptionOrder
    rows: list[OptionRow]
    matrix: list[OptionRow]
    columns: list[str]
    is_grouped: bool
    unused: int


def arrange_confusions(found: Classification, order: OptionOrder | None) -> ConfusionView:
    """Of many options the weakest come first in the table, unless another order is asked for."""
    used = [each for each in found.options if each.support or each.given or each.undecided]
    by_label = defaultdict[str, list[Confusion]](list)
    for each in found.confusions:
        by_label[each.labelled].append(each)
    rows = {score.option: _row(score, by_label[score.option]) for score in used}
    # An answer may be no option, such as giving no outcome.
    columns = list(dict.fromkeys([*rows, *(each.judged for each in found.confusions)]))
    if is_grouped := len(used) > FEW_OPTIONS:
        columns = _grouped(columns, found.confusions)
    order = order or ("f1" if is_grouped else "rubric")
    if order != "rubric":
        used.sort(key=lambda each: (math.inf if (share := getattr(each, order)) is None else share, -each.support))
    matrix = [rows[name] for name in columns if name in rows and rows[name].cells]
    table = [rows[each.option] for each in used]
    return ConfusionView(order, table, matrix, columns, is_grouped, len(found.options) - len(used))


def _grouped(options: list[str], confusions: Sequence[Confusion]) -> list[str]:
    """Joins options by their commonest confusions, so that those lie beside the diagonal and not off the screen."""
    groups: dict[str, tuple[str, ...]] = {name: (name,) for name in options}
    mistakes = Counter[tuple[str, ...]]()
    for each in confusions:
        one, other = groups[each.labelled], groups[each.judged]
        if one != other and len(one + other) <= MAX_GROUP:
            groups |= dict.fromkeys(one + other, one + other)
    for each in confusions:
        mistakes[groups[each.labelled]] += each.cases
    worst_first = sorted(dict.fromkeys(groups.values()), key=lambda group: -mistakes[group])
    return [name for group in worst_first for name in group]


def _row(score: OptionScore, confusions: list[Confusion]) -> OptionRow:
    counts = {score.option: score.agreed} | {each.judged: each.cases for each in confusions}
    # By the square root, since the confusions that matter are often a small part of their row.
    cells = {
        answer: MatrixCell(cases, math.ceil(SHADES * math.sqrt(cases / score.support)))
        for answer, cases in counts.items()
        if cases
    }
    return OptionRow(score, confusions, cells)
