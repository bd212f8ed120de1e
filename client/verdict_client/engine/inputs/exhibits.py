"""Inputs once they have been read, each as an `Exhibit`. Plug-ins know `JudgeInputs` as `plugins.Evidence`."""

import base64
import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import msgspec
from blake3 import blake3

from verdict_client.engine.text.counting import count_characters, count_words
from verdict_client.engine.text.spellings import Spellings
from verdict_shared.caching import cached_property
from verdict_shared.errors import InvalidInput

# The units that `JudgeInputs.count` takes.
COUNTS = ("words", "chars", "lines", "inputs")

_JSON_ESCAPES = re.compile(r"(?:\\u.{4}|\\.)+")


class Image(msgspec.Struct, frozen=True, kw_only=True):
    media_type: Literal["image/png", "image/jpeg", "image/webp"]
    content: bytes
    width: int
    height: int


def as_base64(image: Image) -> str:
    return base64.b64encode(image.content).decode()


def as_data_url(image: Image) -> str:
    return f"data:{image.media_type};base64,{as_base64(image)}"


class Exhibit(msgspec.Struct, frozen=True, kw_only=True):
    """One input as judges see it. Only a JSON one has `data`, and only an image has `image` and no text.

    `source` names it in errors and to people, as in `input 2 (cv.pdf)`. No judge sees it, nor `location`, which is
    the same for every reading of one file or URL.
    """

    type: Literal["text", "json", "image"]
    label: str | None
    tags: tuple[str, ...]
    text: str
    data: Any = msgspec.UNSET
    image: Image | None = None
    source: str = "an input"
    location: str | None = None

    @property
    def size(self) -> int:
        """In characters, or an image's bytes."""
        return len(self.image.content if self.image else self.text)

    @property
    def is_named(self) -> bool:
        """Whether `source` gives a name, such as a file's, as well as a number."""
        return self.source.endswith(")")

    @property
    def prose(self) -> str:
        """Its text, with the line breaks and quotes in JSON's strings as themselves and not as escapes."""
        if self.type != "json":
            return self.text
        unescaped = _JSON_ESCAPES.sub(lambda escapes: json.loads(f'"{escapes[0]}"'), self.text)
        return unescaped.replace("\r\n", "\n").replace("\r", "\n")

    @property
    def names(self) -> tuple[str, ...]:
        return (self.label, *self.tags) if self.label else self.tags


@dataclass(frozen=True)
class JudgeInputs:
    """The inputs that a judge may see. If `of_fields` is set, each exhibit's label is the key of a rubric's field.

    `lead_in` is the text that came before them. Models see it as context, and benchmarks ignore it.
    """

    exhibits: tuple[Exhibit, ...]
    of_fields: bool = False
    lead_in: Exhibit | None = None

    @cached_property
    def text(self) -> str:
        """All the text, for a judge that reads nothing else. An image raises, so that it is not silently dropped."""
        self.refuse_images("this judge reads only text")
        return "\n\n".join([exhibit.text for exhibit in self.exhibits])

    @cached_property
    def prose(self) -> str:
        return "\n\n".join(exhibit.prose for exhibit in self.exhibits) if "\\" in self.text else self.text

    @cached_property
    def _spellings(self) -> tuple[Spellings, ...]:
        return (Spellings(self.prose),) if self.prose == self.text else (Spellings(self.prose), Spellings(self.text))

    def searchable_texts(self, *, with_escapes: bool) -> tuple[Spellings, ...]:
        """The texts in which to look for a keyword or pattern. `with_escapes` adds the JSON as it is written."""
        return self._spellings if with_escapes else self._spellings[:1]

    @property
    def chars(self) -> int:
        return sum([len(exhibit.text) for exhibit in self.exhibits])

    @property
    def size(self) -> int:
        return sum([exhibit.size for exhibit in self.exhibits])

    def refuse_images(self, reason: str) -> None:
        for exhibit in self.exhibits:
            if exhibit.image:
                raise InvalidInput(
                    f"{exhibit.source} is an image, and {reason}; use the criterion's `inputs` to leave it out",
                    code="image_not_supported",
                )

    def count(self, unit: str) -> int:
        match unit:
            case "words":
                return count_words(self.prose)
            case "chars":
                return count_characters(self.prose)
            case "lines":  # a line break at the very end starts no new line
                return self.prose.removesuffix("\n").count("\n") + 1 if self.prose else 0
        return len(self.exhibits)

    @property
    def documents(self) -> list[Any]:
        """The data of each JSON input. With fields, the first document is the object of all the fields."""
        data = [exhibit.data for exhibit in self.exhibits if exhibit.type == "json"]
        return [self._fields_object, *data] if self.of_fields else data

    @property
    def for_schemas(self) -> tuple[Exhibit, ...]:
        """The exhibits to check against `inputSchema`. Fields are checked as one object."""
        if not self.of_fields:
            return self.exhibits
        text = msgspec.json.encode(self._fields_object).decode()
        return (Exhibit(type="json", label=None, tags=(), text=text, data=self._fields_object),)

    @cached_property
    def _fields_object(self) -> dict[str | None, Any]:
        return {each.label: each.data if each.type == "json" else each.text for each in reversed(self.exhibits)}

    def digest(self) -> str:
        """Changes whenever anything that a judge could see does."""
        visible = [(each.type, each.label, each.tags, each.text, each.image) for each in self.exhibits]
        return blake3(msgspec.json.encode(visible)).hexdigest(length=20)

    @cached_property
    def for_models(self) -> "JudgeInputs":
        """Models see labels but no tags, so among several inputs an unlabelled one is labelled with its tags."""
        if self.lead_in:
            judged = (msgspec.structs.replace(each, label=each.label or "text_to_judge") for each in self.exhibits)
            return JudgeInputs((msgspec.structs.replace(self.lead_in, label="earlier_text_for_context_only"), *judged))
        if len(self.exhibits) == 1:
            return self
        return JudgeInputs(
            tuple(
                msgspec.structs.replace(each, label=each.label or ", ".join(each.tags) or None)
                for each in self.exhibits
            )
        )

    def select(self, names: Sequence[str]) -> "JudgeInputs":
        """Only the inputs that have one of these labels or tags."""
        if chosen := tuple(exhibit for exhibit in self.exhibits if any(name in names for name in exhibit.names)):
            return JudgeInputs(chosen, self.of_fields, self.lead_in)
        present = _quote_names(name for exhibit in self.exhibits for name in exhibit.names)
        raise InvalidInput(
            f"no input has the label or tag {_quote_names(names, ' or ')}; the inputs have {present or 'none'}",
            code="no_matching_input",
        )


def _quote_names(names: Iterable[str], separator: str = ", ") -> str:
    return separator.join(repr(name[:100]) for name in list(dict.fromkeys(names))[:10])
