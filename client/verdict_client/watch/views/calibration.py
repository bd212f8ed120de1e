"""Calibrates one version of a rubric that is chosen by its title."""

from datetime import datetime
from typing import NamedTuple

from verdict_client.calibration.calibrate import calibrate_version
from verdict_client.calibration.records import Calibration, CalibrationOptions
from verdict_client.project.references import ResolvedRubric
from verdict_client.store import versions
from verdict_client.store.database import Store
from verdict_client.watch import queries
from verdict_client.watch.views.recent import result_time, rubrics_in_use
from verdict_shared.errors import NotFound
from verdict_shared.rubric.frozen import Version

MAX_TRIED = 5


class CalibrationView(NamedTuple):
    """The calibration of one version of `title`.

    `titles` and `last_judged` are the rubrics and the versions to choose from. The version that judged last is first.
    """

    titles: list[str]
    title: str
    last_judged: dict[str, datetime]
    calibration: Calibration


def load_calibration_view(
    store: Store, title: str | None, version_id: str | None, options: CalibrationOptions
) -> CalibrationView | None:
    """By default, the latest rubric that has labels or ratings to compare, in the version that judged last."""
    in_use = rubrics_in_use(store)
    if title and title not in in_use:
        raise NotFound(f"Nothing here was judged by a rubric called {title[:200]!r}.", code="rubric_not_found")

    def view_of(version: Version) -> CalibrationView:
        own_title = versions.rubric_title(version)
        calibration = calibrate_version(store, ResolvedRubric(version, origin=None), options)
        return CalibrationView(sorted(in_use, key=str.casefold), own_title, _last_judged(store, own_title), calibration)

    # When the form's rubric is changed, it still sends the version of the one before.
    if version_id and title in (None, versions.rubric_title(chosen := _find_version(store, version_id))):
        return view_of(chosen)
    latest = None
    for each in [title] if title else _likely_titles(store, list(in_use)):
        found = view_of(versions.require(store, in_use[each]))
        if found.calibration.pairs:
            return found
        latest = latest or found
    return latest


def _likely_titles(store: Store, titles: list[str]) -> list[str]:
    """A few, most recent first. Only a run or a rating gives something to compare with."""
    likely = queries.titles_with_runs_or_ratings(store)
    return [title for title in titles if title in likely][:MAX_TRIED] or titles[:1]


def _find_version(store: Store, prefix: str) -> Version:
    found = versions.ids_starting(store, prefix) if prefix.isascii() and prefix.isidentifier() else []
    if len(found) != 1:
        raise NotFound(f"The store holds no one version {prefix[:80]!r}.", code="version_not_found")
    return versions.require(store, found[0])


def _last_judged(store: Store, title: str) -> dict[str, datetime]:
    times = [(result_time(result), version_id) for version_id, result in queries.latest_by_version(store, title)]
    found: dict[str, datetime] = {}
    for moment, version_id in sorted(times, reverse=True):
        found.setdefault(version_id, moment)
    return found
