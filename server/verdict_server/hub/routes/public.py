"""The hub as JSON. These routes need no key, and never look at one."""

from litestar import Router, get
from litestar.params import FromQuery

from verdict_server.api.parameters import (
    DEFAULT_LIMIT,
    CurrentDatabase,
    Cursor,
    Limit,
    PathName,
    QueryName,
    QueryVersionPrefix,
    position,
)
from verdict_server.api.problems import documented
from verdict_server.hub.routes.common import ANONYMOUS, NOT_CACHED, SearchText, WithCases, require_hub
from verdict_server.hub.service import cards, listings
from verdict_shared.hub.reference import CardReference
from verdict_shared.wire.base import Page
from verdict_shared.wire.hub import Card, JudgeType, License, Listing


@get("/hub", responses=documented(400, 404, 429, 503))
async def search_cards(
    database: CurrentDatabase,
    text: SearchText = "",
    owner: QueryName = None,
    license: FromQuery[License | None] = None,
    judge: FromQuery[JudgeType | None] = None,
    with_cases: WithCases = False,
    cursor: Cursor = None,
    limit: Limit = DEFAULT_LIMIT,
) -> Page[Listing]:
    """The cards that match, newest first."""
    wanted = listings.Search(text, owner, license, judge, with_cases)
    return await listings.search(database, wanted, position(cursor), limit)


@get("/hub/{owner:str}/{slug:str}", responses=documented(400, 404, 410, 429, 503))
async def get_card(
    database: CurrentDatabase, owner: PathName, slug: PathName, version: QueryVersionPrefix = None
) -> Card:
    """A card's newest live publication, or that of one version."""
    return await cards.read_card(database, CardReference(owner, slug, version))


router = Router(
    "/v1",
    route_handlers=[search_cards, get_card],
    guards=[require_hub],
    opt=ANONYMOUS,
    response_headers=NOT_CACHED,
    tags=["hub"],
)
