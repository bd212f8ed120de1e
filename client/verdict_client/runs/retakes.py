"""Tells whether some answers to a question were asked again on their own, and so had more chances than the rest."""

from verdict_client.records.runs import AnswerOrigin


class Retakes:
    def __init__(self) -> None:
        self._first_run: dict[str, int] = {}
        self._last_retake: dict[str, int] = {}

    def add(self, seat: str, origin: AnswerOrigin) -> None:
        self._first_run[seat] = min(self._first_run.get(seat, origin.run), origin.run)
        if origin.retaken:
            self._last_retake[seat] = max(self._last_retake.get(seat, 0), origin.run)

    @property
    def are_partial(self) -> bool:
        return any(self._first_run[seat] < run for seat, run in self._last_retake.items())
