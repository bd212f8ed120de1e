"""Follows which model answers for a name such as `jev-latest`, so that an earlier model's answers are not reused."""

from collections.abc import Iterable
from typing import NamedTuple

from verdict_client.runs.reuse.table import AnswerTable

# A service that answers under more names than this says nothing by them, so any name is accepted.
MAX_NAMES = 8
_ANY_NAME = frozenset[str]()


class _Move(NamedTuple):
    """`number` counts the moves that the run had seen before this one."""

    number: int
    left: frozenset[str]


class AliasTracker:
    """The names that each of a run's models answers under today.

    A fresh answer under a new name is a move, and outdates the old name's answers. An alias moves at most once in a
    run: after that, another name shows that the service alternates, and all its names are accepted. A `rerun` takes
    nothing for granted, so it finds out when such a service has settled on one.
    """

    def __init__(self, table: AnswerTable, models: Iterable[str], *, rerun: bool) -> None:
        self._table = table
        self._names = {model: table.names_of(model) for model in models}
        self._unconfirmed = set(self._names) if rerun else set()
        self._moves: dict[str, _Move] = {}

    @property
    def moves(self) -> int:
        return len(self._moves)

    def names(self, model: str) -> frozenset[str]:
        return self._names[model] or _ANY_NAME

    def accepts(self, model: str, name: str) -> bool:
        return not (names := self._names[model]) or name in names

    def observe(self, model: str, name: str, moves_when_asked: int) -> None:
        """Notes a fresh answer. Call it inside the table's `writing`."""
        known, move = self._names[model], self._moves.get(model)
        if known is None:
            names = frozenset([name])
        elif self.accepts(model, name) and model not in self._unconfirmed:
            return
        elif move is None:
            names = frozenset([name])
            if known != names:
                self._moves[model] = _Move(self.moves, known - names)
        elif name in move.left and moves_when_asked <= move.number:
            return  # it was on its way when the alias moved
        else:
            names = known | {name} if len(known) < MAX_NAMES else _ANY_NAME
        self._unconfirmed.discard(model)
        self._names[model] = names
        self._table.set_names(model, names)
