"""Renders the pages, and serves the stylesheets, scripts and icon that they load."""

import json
import re
from datetime import datetime

from litestar import Response, get
from litestar.params import FromPath

from verdict_client.batches.uploads import MAX_UPLOAD_BYTES, TOO_LARGE
from verdict_client.calibration import calibration_text
from verdict_client.diffs import diff_text, finding_text
from verdict_client.judging import evaluation_text
from verdict_client.records import every_rating, is_blind
from verdict_client.records.usage import describe_usage, format_cost
from verdict_client.watch import badges, distributions
from verdict_client.watch.views.answer_keys import answer_keys
from verdict_client.watch.views.gains import has_error
from verdict_client.watch.views.items import short_location
from verdict_shared.formatting import excerpt
from verdict_shared.intervals import wilson
from verdict_shared.web.rendering import html_response, load_templates
from verdict_shared.web.static_files import StaticFiles

_static_files = StaticFiles("verdict_client.watch")

# What a case is called when its file gives it no id.
_HASHED_ID = re.compile(r"[0-9a-f]{16}(#\d+)?")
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


def _metadata_value(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


_templates = load_templates("verdict_client.watch")
_templates.globals |= {
    "asset": lambda name: f"/{_static_files.path(name)}",
    "badges": badges,
    "calibration_text": calibration_text,
    "diff_text": diff_text,
    "evaluation_text": evaluation_text,
    "finding_text": finding_text,
    "answer_keys": answer_keys,
    "is_blind": is_blind,
    "distributions": distributions,
    "every_rating": every_rating,
    "has_error": has_error,
    "max_upload_bytes": MAX_UPLOAD_BYTES,
    "too_large": TOO_LARGE,
    "wilson": wilson,
}
_templates.tests["hashed_id"] = _HASHED_ID.fullmatch
_templates.filters |= {
    "cost": format_cost,
    "local_time": _local_time,
    "short_location": short_location,
    "subject": _subject,
    "usage": describe_usage,
    "metadata_value": _metadata_value,
}
