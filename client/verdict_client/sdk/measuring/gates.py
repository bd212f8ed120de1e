"""What a test asserts on: a result that passes only if it was held to something, and met it."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import ClassVar

from verdict_client.records.case_texts import CaseMention, excerpt_of
from verdict_shared.terminal import escape_line

MAX_LISTED = 20
_EXCERPT_CHARS = 200


class Gate(ABC):
    """`failures` has a sentence for each reason why it does not pass."""

    _REQUIREMENT: ClassVar[str]
    failures: tuple[str, ...]
    _has_requirement: bool

    @property
    def passed(self) -> bool | None:
        """None if nothing was required and nothing failed, so that an assertion on it fails."""
        return False if self.failures else True if self._has_requirement else None

    def __bool__(self) -> bool:
        if self.passed is None:
            raise TypeError(f"This result neither passes nor fails, since it was not given {self._REQUIREMENT}.")
        return self.passed

    def assert_passed(self) -> None:
        """Raises `AssertionError` with the reasons and the cases, unless it passed."""
        __tracebackhide__ = True  # so that pytest shows the test's line
        if not self:
            raise AssertionError(self.explain())

    def explain(self) -> str:
        """The figures, why it did not pass, and the first cases at fault with their place and text."""
        return "\n".join(map(escape_line, self._explanation()))

    @abstractmethod
    def _explanation(self) -> Iterator[str]: ...

    @property
    def _result_word(self) -> str:
        return {True: "passed: ", False: "FAILED: ", None: ""}[self.passed]


def case_list(title: str, cases: Sequence[tuple[CaseMention, str]]) -> Iterator[str]:
    """Each case with what there is to say of it."""
    if cases:
        yield from ("", f"{title}:")
    for case, remark in cases[:MAX_LISTED]:
        yield f"  {case.location or case.case[:100]}: {remark}"
        if case.text is not None:
            yield f"    {excerpt_of(case.text, _EXCERPT_CHARS)}"
    if len(cases) > MAX_LISTED:
        yield f"  and {len(cases) - MAX_LISTED:,} more"


def sentences(reasons: Iterable[str]) -> Iterator[str]:
    return (f"{reason[:1].upper()}{reason[1:].removesuffix('.')}." for reason in reasons)
