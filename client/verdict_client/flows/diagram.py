"""Lays a flow out from left to right: its entries, its stages by depth, and its lanes.

Labels cannot overlap, because each is inside a box: an edge's label is the row that the edge starts from. A line that
skips a column passes between that column's boxes, and lines that skip to the same target are merged.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from graphlib import TopologicalSorter
from itertools import pairwise
from statistics import fmean
from typing import Literal, NamedTuple

from rich.cells import cell_len, set_cell_size

from verdict_client.flows.records import FlowShape, NamedLane
from verdict_client.flows.storage import EdgeTraffic
from verdict_shared.terminal import escape_line

# In pixels. CELL is the width of a character in flows.css's fixed-width font.
CELL = 7.3
PADDING = 10
HEAD = 46
ROW = 22
PILL = 34
MARGIN = 4
COLUMN_GAPS = (52, 110)
PAGE = 1040
BOX_GAP = 20
THICKEST = 12

MAX_LABEL_CELLS = 22
WITHOUT_OUTCOME = {"failed": "no outcome", "pending_human": "waiting", "dismissed": "dismissed"}
_SWEEPS = 3


class BoxLabel(NamedTuple):
    """`text` is `whole`, cut to fit."""

    text: str
    whole: str

    @classmethod
    def of(cls, whole: str, *, keep_end: bool = False) -> "BoxLabel":
        text = escape_line(whole)[:: -1 if keep_end else 1]
        if cell_len(text) > MAX_LABEL_CELLS:
            text = f"{set_cell_size(text, MAX_LABEL_CELLS - 1).rstrip()}…"
        return cls(text[:: -1 if keep_end else 1], whole)


@dataclass(eq=False)
class Exit:
    """An edge that leaves a box. In a stage it is drawn as a row. `kind` is the `Edge`'s."""

    target: "Box"
    kind: str = "route"
    label: BoxLabel | None = None
    runs: int = 0
    y: float = 0


@dataclass(eq=False)
class Box:
    """A `passage` is not drawn: it reserves room for a line to cross a column, on its way to a kind of `lane`."""

    kind: Literal["entry", "stage", "lane", "passage"]
    column: int
    label: BoxLabel | None = None
    caption: BoxLabel | None = None
    exits: list[Exit] = field(default_factory=list)
    lane: str | None = None
    runs: int = 0
    x: float = 0
    y: float = 0
    width: float = 0

    @property
    def height(self) -> float:
        if self.kind == "stage":
            return HEAD + ROW * len(self.exits) + PADDING
        if self.kind == "passage":
            return 0
        return HEAD if self.caption else PILL

    @property
    def inlet_y(self) -> float:
        """How far below the box's top incoming lines arrive."""
        return HEAD / 2 if self.kind == "stage" else self.height / 2


class Curve(NamedTuple):
    path: str
    thickness: float
    kind: str
    lane: str | None


class Diagram(NamedTuple):
    width: int
    height: int
    boxes: list[Box]
    lines: list[Curve]


def lay_out(shape: FlowShape, traffic: Sequence[EdgeTraffic]) -> Diagram:
    columns = _columns(shape, traffic)
    _place_across(columns)
    for _ in range(_SWEEPS):
        _place_down(columns)
        for box in (box for column in columns for box in column):
            box.exits.sort(key=lambda each: each.target.y)  # so that a stage's own lines do not cross
    _place_down(columns)

    boxes = [box for column in columns for box in column]
    top = min(box.y for box in boxes) - MARGIN - THICKEST / 2
    for box in boxes:
        _move(box, round(box.y - top))
    total = sum(box.runs for box in columns[0])
    return Diagram(
        width=math.ceil(columns[-1][0].x + columns[-1][0].width + MARGIN),
        height=math.ceil(max(box.y + box.height for box in boxes) + MARGIN + THICKEST / 2),
        boxes=[box for box in boxes if box.kind != "passage"],
        lines=sorted(_lines(boxes, total), key=lambda line: -line.thickness),
    )


def room_for(runs: int) -> float:
    """The width that a run count takes up in its label's row."""
    return CELL * (len(f"{runs:,}") + 1)


def _columns(shape: FlowShape, traffic: Sequence[EdgeTraffic]) -> list[list[Box]]:
    depths = _depths(shape)
    columns: list[list[Box]] = [[] for _ in range(max(depths.values()) + 2)]
    used, last = {each.target for each in traffic}, len(columns) - 1
    places = {key: _lane_box(lane, last) for key, lane in shape.all_lanes.items() if key in used}
    for name, stage in shape.stages.items():
        places[name] = Box("stage", depths[name], BoxLabel.of(name), BoxLabel.of(stage.rubric, keep_end=True))
    for box in places.values():
        columns[box.column].append(box)

    passages: dict[tuple[str, int], Box] = {}
    for edge, target, runs in traffic:
        if edge.kind == "entry":
            columns[0].append(source := Box("entry", 0, BoxLabel.of(edge.name), runs=runs))
        else:
            source = places[edge.name]
        next_box = places[target]
        next_box.runs += runs
        for column in range(next_box.column - 1, source.column, -1):
            if (target, column) not in passages:
                passages[target, column] = Box("passage", column, exits=[Exit(next_box)], lane=next_box.lane)
                columns[column].append(passages[target, column])
            next_box = passages[target, column]
            next_box.exits[0].runs += runs
        source.exits.append(
            Exit(next_box, edge.kind, BoxLabel.of(edge.outcome or WITHOUT_OUTCOME.get(edge.kind, "")), runs)
        )
    return columns


def _lane_box(lane: NamedLane, column: int) -> Box:
    caption = None if lane.label.casefold() == lane.kind else BoxLabel.of(lane.kind)
    return Box("lane", column, BoxLabel.of(lane.label), caption, lane=lane.kind)


def _depths(shape: FlowShape) -> dict[str, int]:
    """Each stage's column, from 1. A stage comes after every stage that leads to it."""
    sources: dict[str, list[str]] = {name: [] for name in shape.stages}
    for name, stage in shape.stages.items():
        for target in filter(sources.__contains__, stage.routes.values()):
            sources[target].append(name)
    depths: dict[str, int] = {}
    for name in TopologicalSorter(sources).static_order():
        depths[name] = 1 + max((depths[source] for source in sources[name]), default=0)
    return depths


def _place_across(columns: Sequence[Sequence[Box]]) -> None:
    """Sets x and width. Spare page width goes between the columns, where it makes lines easier to follow."""
    widths = [math.ceil(max(each for box in column for each in _text_widths(box))) + 2 * PADDING for column in columns]
    least, most = COLUMN_GAPS
    x, gap = MARGIN, min(most, max(least, (PAGE - 2 * MARGIN - sum(widths)) // (len(columns) - 1)))
    for column, width in zip(columns, widths, strict=True):
        for box in column:
            box.x, box.width = x, width
        x += width + gap


def _text_widths(box: Box) -> Iterator[float]:
    rows = [(box.label, box.runs), *((each.label, each.runs) for each in box.exits)]
    yield from (CELL * cell_len(label.text) + room_for(runs) for label, runs in rows if label)
    yield CELL * 0.85 * cell_len(box.caption.text) if box.caption else 0


def _place_down(columns: Sequence[list[Box]]) -> None:
    """Sets y: each box as close as possible to its incoming lines, and each entry to its stage."""
    columns[0].sort(key=lambda entry: entry.exits[0].target.y)
    _stack(columns[0], [entry.exits[0].target.y for entry in columns[0]])
    for before, column in pairwise(columns):
        arriving: dict[Box, list[float]] = defaultdict(list)
        for outlet in (each for box in before for each in box.exits):
            arriving[outlet.target].append(outlet.y)
        below = max(box.y + box.height for box in before) + HEAD  # for a stage that nothing leads to
        wanted = {box: fmean(arriving[box] or [below]) for box in column}
        column.sort(key=wanted.__getitem__)
        _stack(column, [wanted[box] - box.inlet_y for box in column])
    columns[0].sort(key=lambda entry: entry.exits[0].target.y)
    firsts = [entry.exits[0].target for entry in columns[0]]
    _stack(columns[0], [first.y + first.inlet_y - PILL / 2 for first in firsts])


def _stack(column: Sequence[Box], wanted: Sequence[float]) -> None:
    """Places boxes in order without overlap.

    Boxes that would collide form a block, centred on their wanted positions.
    """
    offsets, blocks = [0.0], list[list[float]]()
    for box, y in zip(column, wanted, strict=True):
        blocks.append([y - offsets[-1]])
        offsets.append(offsets[-1] + box.height + BOX_GAP)
        while len(blocks) > 1 and fmean(blocks[-2]) > fmean(blocks[-1]):
            blocks[-2:] = [blocks[-2] + blocks[-1]]
    starts = [start for block in blocks for start in [fmean(block)] * len(block)]
    for box, start, offset in zip(column, starts, offsets, strict=False):
        _move(box, start + offset)


def _move(box: Box, y: float) -> None:
    box.y = y
    for row, outlet in enumerate(box.exits):
        outlet.y = y + (HEAD + PADDING / 2 + ROW * (row + 0.5) if box.kind == "stage" else box.inlet_y)


def _lines(boxes: Iterable[Box], total: int) -> Iterator[Curve]:
    for box in boxes:
        for outlet in box.exits:
            target, right = outlet.target, box.x + box.width
            middle, end = (right + target.x) / 2, target.y + target.inlet_y
            start = f"M{box.x:g} {outlet.y:g}H{right:g}" if box.kind == "passage" else f"M{right:g} {outlet.y:g}"
            path = f"{start}C{middle:g} {outlet.y:g} {middle:g} {end:g} {target.x:g} {end:g}"
            thickness = round(1.5 + (THICKEST - 1.5) * outlet.runs / max(total, outlet.runs, 1), 1)
            yield Curve(path, thickness, outlet.kind if outlet.runs else "unused", target.lane)
