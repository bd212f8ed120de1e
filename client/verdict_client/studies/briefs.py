"""Briefs for new ads: reading them, and their scores."""

import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
from blake3 import blake3

from verdict_client.files import display_path, read_file
from verdict_client.records import Evaluation
from verdict_client.studies.rows import Brief
from verdict_client.studies.tables import TableSource, open_table, target
from verdict_shared.decoding import DEFAULT_ENCODING, NotText, decode
from verdict_shared.errors import InvalidInput, TooLarge
from verdict_shared.formatting import excerpt

MAX_BRIEFS = 200
# The top of the scale of `hook`, `brand_fit` and `survival` in `ad-brief-scorer`.
TOP_SCORE = 3

_MAX_FACTS_BYTES = 100_000
_COLUMNS = (
    target("brief", "Brief", "brief, briefs, concept, idea, text, description", required=True),
    target("name", "Name", "name, title, id"),
    target("facts", "Product facts", "product facts, facts"),
    target("brand", "Brand's voice and audience", "brand, brand voice"),
)


class ScoredBrief(Brief, frozen=True, kw_only=True):
    """The scores are from 0 to 3. `claims_backed` is the probability that every claim is. An error leaves all null."""

    id: str
    outcome: str | None = None
    hook: float | None = None
    brand_fit: float | None = None
    survival: float | None = None
    claims_backed: float | None = None
    error: str | None = None


def new_brief(text: str, facts: str, *, name: str | None = None, brand: str | None = None) -> Brief:
    text, facts = (each.replace("\r\n", "\n").strip() for each in (text, facts))
    if not text:
        raise InvalidInput("A brief is empty.")
    if not facts:
        raise InvalidInput("A brief's claims are checked against your product facts, and none are given.")
    name = (name or "").strip() or excerpt(text.splitlines()[0], 40)
    return Brief(name=name, text=text, facts=facts, brand=(brand or "").strip() or None)


def brief_id(brief: Brief) -> str:
    return blake3(msgspec.json.encode(brief)).hexdigest(length=6)


def read_facts(path: Path, encoding: str | None) -> str:
    try:
        return decode(read_file(path, _MAX_FACTS_BYTES), encoding or DEFAULT_ENCODING)
    except NotText as error:
        raise InvalidInput(f"{display_path(path)}: {error}; give a text file, or name its --encoding.") from None


def read_briefs(source: TableSource, facts: str, brand: str | None) -> list[Brief]:
    """`facts` and `brand` are for the rows that have none of their own."""
    briefs = []
    with open_table(source, _COLUMNS, "table of briefs") as table:
        for row in itertools.islice(table.rows(), MAX_BRIEFS + 1):
            cells = {"facts": facts, "brand": brand or ""} | row.cells
            if "brief" not in cells:
                table.refuse(row, "brief", "is empty; fill it in, or remove the row")
            elif not cells["facts"].strip():
                table.refuse(row, None, "has no product facts; give them with --facts, or in a column of that name")
            else:
                briefs.append(new_brief(cells["brief"], cells["facts"], name=cells.get("name"), brand=cells["brand"]))
    if not briefs:
        raise InvalidInput(f"{source.name} has no briefs.")
    return briefs


def check_count(briefs: Sequence[Brief]) -> None:
    if len(briefs) > MAX_BRIEFS:
        raise TooLarge(f"A study has up to {MAX_BRIEFS} briefs.")


def score_brief(brief: Brief, evaluation: Evaluation | None) -> ScoredBrief:
    """With no `evaluation`, the briefs' run has not finished."""
    given: dict[str, Any] = {name: getattr(brief, name) for name in Brief.__struct_fields__} | {"id": brief_id(brief)}
    if evaluation is None or evaluation.error:
        return ScoredBrief(**given, error=evaluation.error if evaluation else "it has not been scored yet")
    scores = {each.id: each.unsnapped for each in evaluation.criteria}
    return ScoredBrief(
        **given,
        outcome=evaluation.outcome,
        hook=scores["hook"],
        brand_fit=scores["brand_fit"],
        survival=scores["survival"],
        claims_backed=scores["claims_backed"],
    )
