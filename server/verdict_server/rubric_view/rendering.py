"""Renders a version, or a comparison of two, as HTML for a page to include. Live pages ask again and again."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from markupsafe import Markup

from verdict_server.rubric_view.cache import SizedCache
from verdict_server.rubric_view.changes import find_changes
from verdict_server.rubric_view.description import describe
from verdict_server.web.rendering import server_templates
from verdict_shared.rubric.comparison import compare_rubrics
from verdict_shared.rubric.frozen import Version, open_version
from verdict_shared.rubric.parts import judging_hash

# Plain words can be twenty times as long as the file, and anyone may ask for a card.
MAX_MAIN_LIST_BYTES = 1_000_000
MAX_PART_BYTES = 200_000


@dataclass(frozen=True)
class Comparison:
    """`html` says whether the versions judge alike, and lists the changes. It has no heading and no `id`."""

    judges_alike: bool
    changes: int
    html: Markup


def _fit(items: Sequence[Any], show: Callable[[Any], Markup], is_main: bool) -> tuple[Markup, int]:
    """The HTML of the first items that fit, and how many are left. Those are not rendered."""
    room, shown = MAX_MAIN_LIST_BYTES if is_main else MAX_PART_BYTES, []
    for html in map(show, items):
        if (room := room - len(html.encode())) < 0:
            break
        shown.append(html)
    return Markup().join(shown), len(items) - len(shown)


_templates = server_templates(__package__)
_templates.globals["fit"] = _fit
_versions = SizedCache[Version](8_000_000, lambda version: len(version.frozen))
_cards = SizedCache[Markup](32_000_000, len)
_comparisons = SizedCache[Comparison](32_000_000, lambda comparison: len(comparison.html))


async def open_stored(version_id: str, frozen: bytes) -> Version:
    """For bytes that were checked against their id when the server stored them."""
    return await _versions.get(version_id, lambda: open_version(version_id, frozen))


async def show_rubric(version: Version) -> Markup:
    """Sections with `h2` headings, for an element of the class `content`. The page shows the name and description."""
    return await _cards.get(version.id, lambda: render_rubric(version))


async def compare_versions(old: Version, new: Version) -> Comparison:
    return await _comparisons.get(f"{old.id} {new.id}", lambda: render_comparison(old, new))


def render_rubric(version: Version) -> Markup:
    rubric = describe(version.rubric)
    # A question's title heads its first answer.
    examples = [
        (None if at else entry.title, answer, texts)
        for entry in (*rubric.checks, *rubric.questions)
        for at, (answer, texts) in enumerate(entry.examples.items())
    ]
    return _render("rubric.html", rubric=rubric, examples=examples)


def render_comparison(old: Version, new: Version) -> Comparison:
    changed = find_changes(describe(old.rubric), describe(new.rubric))
    as_written = compare_rubrics(old.rubric, new.rubric)
    alike = judging_hash(old.frozen) == judging_hash(new.frozen)
    html = _render("comparison.html", is_same=old == new, judges_alike=alike, changed=changed, as_written=as_written)
    return Comparison(alike, sum(len(each.changes) or 1 for each in changed) or len(as_written), html)


def _render(template: str, **values: object) -> Markup:
    return Markup(_templates.get_template(f"rubric_view/{template}").render(values))  # noqa: S704 - Jinja escaped it
