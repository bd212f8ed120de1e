"""One input that is not a rubric's: a text to split, a list of items, or a model's state."""

from verdict_client.engine.inputs.evidence import Exhibit
from verdict_client.engine.inputs.reading import read_inputs
from verdict_client.engine.inputs.text import Caption, json_exhibit, text_exhibit
from verdict_client.engine.permissions import OWN_INPUTS
from verdict_client.records.inputs import InputLike
from verdict_shared.errors import InvalidInput


def read_single(given: InputLike) -> Exhibit:
    """The text or the JSON in an input of the user's own."""
    exhibit, *others = read_inputs(given, OWN_INPUTS).exhibits
    if exhibit.image or others:
        raise InvalidInput("An image cannot be used here. Give text.", code="image_not_supported")
    return exhibit


def exhibit_called(name: str, value: object) -> Exhibit:
    """A string is text and anything else is JSON data, so a value from someone else makes nothing be read."""
    caption = Caption(None, (), name)
    try:
        return text_exhibit(value, caption) if isinstance(value, str) else json_exhibit(value, caption)
    except InvalidInput as error:
        raise type(error)(f"{name.capitalize()}: {error.message}.", code=error.code) from None
