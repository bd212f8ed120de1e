"""The `prices` section of verdict.yaml."""

import functools
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

from msgspec import Meta

from verdict_client.workspace.project import PROJECT_FILE, Workspace
from verdict_shared.documents.sections import Section
from verdict_shared.documents.typed import read_section
from verdict_shared.documents.values import Unreadable, read_pairs

Dollars = Annotated[float, Meta(ge=0, le=1_000_000)]

_NAME = re.compile(r"https?://[^/?#\s]+|(?!https?:)[^:\s]+:\S.*")


class Price(Section, frozen=True, kw_only=True):
    """US dollars for a million tokens, and for one `call`. Cached tokens cost as `input` unless they have a price."""

    input: Dollars | None = None
    output: Dollars | None = None
    cached_input: Dollars | None = None
    cache_write: Dollars | None = None
    call: Dollars | None = None


def declared_prices() -> Mapping[str, Price]:
    """The prices of the working folder's project, by `PROVIDER:MODEL` or by origin, in lower case.

    Raises `LocalError` for a mistake. The file is parsed again only when it has changed.
    """
    try:
        for file in _possible_files(Path.cwd()):
            if file.is_file():
                found = file.stat()
                return _read_prices(file, (found.st_mtime_ns, found.st_size))
    except OSError:  # a service's working folder may be gone, or closed to it
        pass
    return {}


@functools.lru_cache(maxsize=8)
def _possible_files(folder: Path) -> tuple[Path, ...]:
    return tuple(place / PROJECT_FILE for place in (folder, *folder.parents))


@functools.lru_cache(maxsize=8)
def _read_prices(file: Path, _stamp: tuple[int, int]) -> dict[str, Price]:
    project_file, report = Workspace(file.parent).read_project_file_for("prices")
    prices: dict[str, Price] = {}
    try:
        nodes = read_pairs(project_file.prices.node, ("prices",), report) if project_file.prices else {}
    except Unreadable as error:
        report.add_unreadable(("prices",), str(error))
        nodes = {}
    for name, node in nodes.items():
        price = prices[name.lower()] = read_section(node, Price, report, path := ("prices", name))
        has_token_price = (price.input, price.output, price.cached_input, price.cache_write) != (None,) * 4
        if not _NAME.fullmatch(name):
            report.add(path, "must be PROVIDER:MODEL, or an endpoint's origin such as https://scores.example.com")
        elif None in (price.input, price.output) and (has_token_price or price.call is None):
            report.add_unless_follow_on(path, "needs both `input` and `output`, or only `call`; write 0 if it is free")
    report.raise_if_any()
    return prices
