"""The calibration of each rubric that a store has seen."""

from typing import NamedTuple

from verdict_client.analysis.calibration.options import Options
from verdict_client.analysis.calibration.records import Calibration
from verdict_client.operations.browsing.recent import rubrics_in_use
from verdict_client.operations.calibration.calibrate import calibration_of
from verdict_client.operations.references import Resolved
from verdict_client.store import versions
from verdict_client.store.database import Store
from verdict_shared.errors import NotFound


class Calibrated(NamedTuple):
    """The calibration is of the version of `title` that judged last. `titles` are all that there are."""

    titles: list[str]
    title: str
    calibration: Calibration


def calibrate_by_title(store: Store, title: str | None, options: Options) -> Calibrated | None:
    """With no `title`, it is of the rubric that judged last, if any has."""
    in_use = rubrics_in_use(store)
    if not (title := title or next(iter(in_use), None)):
        return None
    if title not in in_use:
        raise NotFound(f"Nothing here was judged by a rubric called {title[:200]!r}.", code="rubric_not_found")
    resolved = Resolved(versions.held(store, in_use[title]), origin=None)
    return Calibrated(sorted(in_use, key=str.casefold), title, calibration_of(store, resolved, options))
