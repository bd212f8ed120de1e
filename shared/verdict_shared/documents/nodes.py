"""A document as it was typed. Unlike decoded values, nodes keep lines, duplicate keys and the text of `1.10`."""

from dataclasses import dataclass, field
from typing import Literal

from verdict_shared.documents.report import Report

MAX_BYTES = 1_000_000
MAX_NESTING = 32
TOO_DEEP = f"nested more than {MAX_NESTING} levels deep; flatten it"

ScalarKind = Literal["text", "number", "boolean", "null"]


@dataclass(slots=True)
class Scalar:
    line: int
    text: str
    kind: ScalarKind = "text"
    quoted: bool = False
    # The missing value of a key inside `{ ... }` that has no colon after it.
    keyless: bool = False


@dataclass(slots=True)
class Collection:
    """A list, or a mapping whose `children` alternate between keys and values."""

    line: int
    is_mapping: bool
    children: list["Node"] = field(default_factory=list)
    # Both count what aliases stand for.
    size: int = 1
    depth: int = 1


Node = Scalar | Collection


class Builder:
    """Builds the tree from a parser's events, and stops as soon as it is past a limit."""

    def __init__(self, report: Report) -> None:
        self.root: Node | None = None
        self._report = report
        self._open: list[Collection] = []

    def open(self, line: int, *, is_mapping: bool) -> None:
        self._open.append(Collection(line, is_mapping))
        if len(self._open) > MAX_NESTING:
            self._report.stop(TOO_DEEP, line=line)

    def close(self) -> Collection:
        node = self._open.pop()
        self.add(node, node.line)
        return node

    def add(self, node: Node, line: int) -> None:
        if not self._open:
            self.root = node
            return
        size, depth = (len(node.text) + 1, 0) if isinstance(node, Scalar) else (node.size, node.depth)
        parent = self._open[-1]
        parent.children.append(node)
        parent.size += size
        parent.depth = max(parent.depth, depth + 1)
        if len(self._open) + depth > MAX_NESTING:
            self._report.stop(TOO_DEEP, line=line)
        # Twice the limit: once for what is written, once for what it may stand for.
        if parent.size > 2 * MAX_BYTES:
            self._report.stop("its aliases expand past the limit of 1 MB; repeat less", line=line)
