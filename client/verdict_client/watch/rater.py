"""The cookie that holds the rater's name, which is not verified."""

from typing import Annotated
from urllib.parse import quote

from litestar.datastructures import Cookie
from litestar.params import CookieParameter

from verdict_client.review.rating import MAX_RATER_CHARS

_COOKIE = "verdict_rater"
# The pages that rate. A browser sends a cookie to every port of a host, so it is not set for all paths.
_PATHS = ("/inbox", "/runs", "/studies")
_YEAR = 365 * 24 * 60 * 60

# The name, percent-encoded.
RaterCookie = Annotated[str, CookieParameter(name=_COOKIE)]


def cookies_for(rater: str) -> list[Cookie]:
    name = quote(rater.strip()[:MAX_RATER_CHARS], safe="")
    return [Cookie(_COOKIE, value=name, path=path, max_age=_YEAR, httponly=True, samesite="lax") for path in _PATHS]
