"""The one input of `lines`, `rank` or `decide`, as it is typed."""

import re
from typing import Any, BinaryIO

from verdict_client.engine.inputs.evidence import Exhibit
from verdict_client.engine.inputs.single import read_single
from verdict_client.engine.inputs.text import parse_json
from verdict_client.operations.typed_inputs import inputs_from
from verdict_shared.errors import InvalidInput

# Unlike a line such as `[INFO] started`.
_MEANT_AS_ARRAY = re.compile(r'\s*\[\s*(["{]|\]\s*$)')


def single_from(word: str, stdin: BinaryIO | None) -> Exhibit:
    [given] = inputs_from([word], stdin)
    if given.tags:
        raise InvalidInput(f"This input takes no tag. Leave out {given.tags[0][:60] + '='!r}.")
    return read_single(given)


def items_from(word: str, stdin: BinaryIO | None) -> list[Any]:
    """A JSON array's members, or else the lines that are not blank."""
    exhibit = single_from(word, stdin)
    if exhibit.type == "json":
        items = exhibit.data
    elif _MEANT_AS_ARRAY.match(exhibit.text):
        try:
            items = parse_json(exhibit.text)
        except InvalidInput as error:
            raise InvalidInput(f"The items start as a JSON array does, but are {error.message}.") from None
    else:
        items = [item for line in exhibit.text.split("\n") if (item := line.strip())]
    if not isinstance(items, list):
        raise InvalidInput("The items are JSON, but not an array. Give an array, or one item on each line.")
    return items
