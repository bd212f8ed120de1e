"""The options of `Verdict` and its environments, and the types of the SDK's arguments."""

import inspect
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypedDict

from verdict_client import settings
from verdict_client.judging.evaluate import permissions_for
from verdict_client.judging.store_options import service_options
from verdict_client.records import Evaluation
from verdict_shared.errors import InvalidInput, VerdictError

# The path of a rubric file, or a rubric as a mapping.
LocalRubric = str | os.PathLike[str] | Mapping[str, Any]
# The path of a flow file, or a flow as a mapping.
LocalFlow = str | os.PathLike[str] | Mapping[str, Any]
Folder = str | os.PathLike[str]
# JSON values that are stored beside an evaluation, such as a trace id. No judge and no server is sent them.
Metadata = Mapping[str, Any]
OnPending = Callable[[Evaluation], object]
# It is given the stable version's result, and then the candidate's.
OnShadow = Callable[[Evaluation, Evaluation], object]


@dataclass(frozen=True, slots=True)
class Change:
    """A name that moved. None means unset."""

    name: str
    from_version_id: str | None
    to_version_id: str | None


class Options(TypedDict, total=False):
    """Given to `Verdict`, for all of its environments, or to `environment`, for one."""

    live: bool
    refresh: float
    timeout: float
    cache_dir: Folder | None
    fallback: Mapping[str, LocalRubric] | Folder
    allow: Sequence[str] | None
    on_error: Callable[[VerdictError], object] | None
    on_change: Callable[[Change], object] | None
    store: Folder | None
    audit: float
    keep_inputs: bool
    on_pending: OnPending | None
    service: str | None
    rollouts: bool
    on_shadow: OnShadow | None


@dataclass(frozen=True)
class CheckedOptions:
    """`Options` with their defaults. `check_in` is no option of the user's, who sets VERDICT_CHECK_IN."""

    live: bool = False
    refresh: float = 60
    timeout: float = 2
    cache_dir: Folder | None = None
    fallback: Mapping[str, LocalRubric] | Folder = field(default_factory=dict)
    allow: Sequence[str] | None = None
    on_error: Callable[[VerdictError], object] | None = None
    on_change: Callable[[Change], object] | None = None
    store: Folder | None = None
    audit: float = 0
    keep_inputs: bool = False
    on_pending: OnPending | None = None
    service: str | None = field(default_factory=settings.service)
    rollouts: bool = field(default_factory=settings.takes_part_in_rollouts)
    on_shadow: OnShadow | None = None
    check_in: bool = field(default_factory=settings.checks_in)

    def __post_init__(self) -> None:
        if not (self.refresh >= 0 and 0 < self.timeout < float("inf")):
            raise InvalidInput("`refresh` and `timeout` are seconds: the first 0 or more, the second more than 0.")
        is_path = isinstance(self.fallback, str | os.PathLike)
        if not (isinstance(self.fallback, Mapping) or (is_path and os.path.isdir(self.fallback))):  # noqa: PTH112 - Path('') is a folder
            missing = f"There is no folder {self.fallback}. " if is_path else ""
            raise InvalidInput(
                f"{missing}Here `fallback` is the folder that `verdict pull --all` wrote, or maps names to rubrics, "
                'as in fallback={"intent": "intent.yaml"}.'
            )
        if self.service is not None and not _is_label(self.service):
            raise InvalidInput("`service`, or VERDICT_SERVICE, is a name of 1 to 100 printable characters.")
        if not isinstance(self.rollouts, bool):
            raise InvalidInput("`rollouts` is True or False.")
        service_options(has_store=bool(self.store), audit=self.audit, keep_inputs=self.keep_inputs)
        require_sync_callbacks(self.on_error, self.on_change, self.on_pending, self.on_shadow)
        permissions_for(None, self.allow)


def _is_label(text: object) -> bool:
    return isinstance(text, str) and 1 <= len(text) <= 100 and text.isprintable()


def require_sync_callbacks(*callbacks: object) -> None:
    if any(map(inspect.iscoroutinefunction, filter(None, callbacks))):
        raise InvalidInput("Callbacks such as `on_error` and `on_change` are plain functions, even with AsyncVerdict.")
