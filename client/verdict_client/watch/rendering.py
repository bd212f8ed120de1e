"""Renders the pages, and serves the stylesheets, scripts and icon that they load."""

import re
from collections.abc import Sequence
from datetime import datetime

from litestar import Response, get
from litestar.params import FromPath

from verdict_client.calibration import calibration_text
from verdict_client.diff import diff_text
from verdict_client.judging import evaluation_text
from verdict_client.records import every_rating
from verdict_client.records.usage import describe_usage, format_cost
from verdict_client.review.rating_forms import AnswerChoice
from verdict_client.watch import badges, distributions
from verdict_client.watch.views.gains import has_error
from verdict_shared.formatting import excerpt
from verdict_shared.intervals import wilson
from verdict_shared.web.rendering import html_response, load_templates
from verdict_shared.web.static_files import StaticFiles

_static_files = StaticFiles("verdict_client.watch")

_DIGITS = "1234567890"
_NAMED_INPUT = re.compile(r"input \d+ \((.+?)\)(?=, input \d|$)")


@get("/static/{name:str}")
async def static_file(name: FromPath[str]) -> Response[bytes]:
    return _static_files.response(name)


def render(template: str, status: int, **context: object) -> Response[str]:
    return html_response(_templates.get_template(template).render(context), status)


def _local_time(moment: datetime) -> str:
    local = moment.astimezone()
    return f"{local.day} {local:%b, %H:%M}"


def _subject(source: str, length: int = 120) -> str:
    """Shorten a stored subject, such as "input 1 (reply.md)", to the names of its files."""
    return excerpt(_NAMED_INPUT.sub(r"\1", source[: 4 * length]), length)


def _shortcut_keys(choices: Sequence[AnswerChoice]) -> list[str]:
    """A digit key for each answer, or none if there are too many. A digit never stands for a different number."""
    names = [choice.name for choice in choices]
    if all(len(name) == 1 and name in _DIGITS for name in names):
        return names
    if len(names) > len(_DIGITS) or any(name.lstrip("-").replace(".", "", 1).isdecimal() for name in names):
        return []
    return list(_DIGITS[: len(names)])


_templates = load_templates("verdict_client.watch")
_templates.globals |= {
    "asset": lambda name: f"/{_static_files.path(name)}",
    "badges": badges,
    "calibration_text": calibration_text,
    "diff_text": diff_text,
    "evaluation_text": evaluation_text,
    "shortcut_keys": _shortcut_keys,
    "distributions": distributions,
    "every_rating": every_rating,
    "has_error": has_error,
    "wilson": wilson,
}
_templates.filters |= {
    "cost": format_cost,
    "local_time": _local_time,
    "subject": _subject,
    "usage": describe_usage,
}
