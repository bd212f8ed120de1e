"""Sends a CSV file for the browser to save."""

import itertools
from collections.abc import Iterator
from urllib.parse import quote

from litestar.response import Stream

from verdict_shared.web.rendering import HEADERS

_LINES_PER_CHUNK = 500


def csv_download(name: str, lines: Iterator[str]) -> Stream:
    # Read before the reply begins, so that a refusal is a page. Excel needs the mark to take the text for UTF-8.
    header = "\ufeff" + next(lines)
    chunks = iter(lambda: "".join(itertools.islice(lines, _LINES_PER_CHUNK)), "")
    headers = {**HEADERS, "Content-Disposition": f"attachment; filename*=UTF-8''{quote(name, errors='replace')}"}
    return Stream(itertools.chain([header], chunks), media_type="text/csv", headers=headers)
