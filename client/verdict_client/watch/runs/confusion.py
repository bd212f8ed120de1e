"""Arranges one question's confusions as a table of options and as a matrix."""

import math
from collections import defaultdict
from typing import Literal, NamedTuple

from verdict_client.records.classification import Classification, Confusion, OptionScore
from verdict_client.watch.runs.answers import FEW_OPTIONS

OptionOrder = Literal["rubric", "f1", "recall", "precision"]

SHADES = 4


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
    """Options that were neither labelled nor given are left out, and counted as `unused`."""

    order: OptionOrder
    rows: list[OptionRow]
    columns: list[str]
    unused: int


def arrange_confusions(found: Classification, order: OptionOrder | None) -> ConfusionView:
    """Of many options the weakest come first, unless another order is asked for."""
    used = [each for each in found.options if each.support or each.given or each.undecided]
    order = order or ("f1" if len(used) > FEW_OPTIONS else "rubric")
    if order != "rubric":
        used.sort(key=lambda each: (math.inf if (share := getattr(each, order)) is None else share, -each.support))
    by_label = defaultdict[str, list[Confusion]](list)
    for each in found.confusions:
        by_label[each.labelled].append(each)
    # An answer may be no option, such as giving no outcome.
    columns = dict.fromkeys([*(each.option for each in used), *(each.judged for each in found.confusions)])
    rows = [_row(score, by_label[score.option]) for score in used]
    return ConfusionView(order, rows, list(columns), len(found.options) - len(used))


def _row(score: OptionScore, confusions: list[Confusion]) -> OptionRow:
    counts = {score.option: score.agreed} | {each.judged: each.cases for each in confusions}
    # By the square root, since the confusions that matter are often a small part of their row.
    cells = {
        answer: MatrixCell(cases, math.ceil(SHADES * math.sqrt(cases / score.support)))
        for answer, cases in counts.items()
        if cases
    }
    return OptionRow(score, confusions, cells)
