"""Reads inputs for judges. Nothing is cut or dropped: an input is read whole, or refused by name.

Every function here may be called from many threads at once, and every refusal is an `InvalidInput`.
"""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

import msgspec
from blake3 import blake3

from verdict_client.engine.inputs.content import Content, ContentKind, read_file
from verdict_client.engine.inputs.conversion import as_list, as_record, display_name
from verdict_client.engine.inputs.exhibits import Exhibit, JudgeInputs
from verdict_client.engine.inputs.fields import as_field_inputs, assign_fields
from verdict_client.engine.inputs.formats import (
    Caption,
    json_exhibit,
    read_exhibit,
    require_reader,
    text_exhibit,
    to_compact_json,
)
from verdict_client.engine.inputs.plugin_types import load_reader, plugin_error
from verdict_client.engine.inputs.youtube_links import check_video
from verdict_client.engine.permissions import OWN_INPUTS, InputAccess
from verdict_client.records import FileInput, ImageInput, Input, Inputs, JsonInput, TextInput, UrlInput, YouTubeInput
from verdict_client.records.inputs import AddedInput, InputLike
from verdict_shared.errors import InvalidInput, TooLarge
from verdict_shared.rubric.schema import Field

MAX_TOTAL_CHARS = 50_000_000
MAX_INPUTS = 1_000
MAX_FETCHED_INPUTS = 50

_FETCHED = (UrlInput, YouTubeInput, AddedInput)


def read_inputs(inputs: Inputs, access: InputAccess, fields: Sequence[Field] = ()) -> JudgeInputs:
    """With a rubric's `fields`, judges get those fields and nothing else."""
    judge_inputs = _read_each(as_field_inputs(inputs, fields), access, _read)
    return assign_fields(fields, judge_inputs) if fields else judge_inputs


class InputReader:
    """Reads one subject again for each version's fields. A file or a page is fetched once, so all see the same."""

    def __init__(self, access: InputAccess, fetched: Mapping[str, Sequence[Exhibit]] | None = None) -> None:
        self._access = access
        self._fetched: dict[str, Sequence[Exhibit] | InvalidInput] = dict(fetched or {})
        self._may_fetch = True

    @property
    def fetched(self) -> dict[str, Sequence[Exhibit]]:
        """What it has read so far. Another reader that is given this sees the same content."""
        return {source: each for source, each in self._fetched.items() if not isinstance(each, InvalidInput)}

    def read(self, inputs: Inputs, fields: Sequence[Field] = ()) -> JudgeInputs:
        judge_inputs = _read_each(as_field_inputs(inputs, fields), self._access, self._read_once)
        return assign_fields(fields, judge_inputs) if fields else judge_inputs

    def stop_fetching(self) -> None:
        """From now on reading is quick. What was an object of fields so far is refused if it turns out to be a file."""
        self._may_fetch = False

    def _read_once(self, item: Input, access: InputAccess, caption: Caption) -> Sequence[Exhibit]:
        if isinstance(item, TextInput | JsonInput):
            return _read(item, access, caption)
        if caption.source not in self._fetched:
            if not self._may_fetch:
                raise InvalidInput("one version takes it for its fields, and the other for something to fetch")
            try:
                self._fetched[caption.source] = _read(item, access, caption)
            except InvalidInput as error:
                self._fetched[caption.source] = error
        if isinstance(fetched := self._fetched[caption.source], InvalidInput):
            raise fetched
        return fetched


class SubjectReader:
    """One subject's inputs, for both versions of a rollout. Versions with the same fields share one reading."""

    def __init__(self, inputs: Inputs, access: InputAccess) -> None:
        self._inputs, self._reader = inputs, InputReader(access)
        self._by_fields: dict[tuple[Field, ...], JudgeInputs] = {}

    def read(self, fields: tuple[Field, ...]) -> JudgeInputs:
        if fields not in self._by_fields:
            self._by_fields[fields] = self._reader.read(self._inputs, fields)
        return self._by_fields[fields]

    def stop_fetching(self) -> None:
        self._reader.stop_fetching()


def check_inputs(inputs: Inputs, access: InputAccess, fields: Sequence[Field] = ()) -> str:
    """Makes every check that needs no download and no PDF or HTML extraction, and returns a digest of the inputs.

    The digest changes whenever local content does. For a fetched input it covers only the input's own fields.
    """
    outline = _read_each(as_field_inputs(inputs, fields), access, _outline)
    # An unnamed placeholder may yet turn out to be the object of fields.
    if fields and not any(each.type == "image" and not (each.image or each.names) for each in outline.exhibits):
        assign_fields(fields, outline)
    return outline.digest()


def is_fetched(inputs: Inputs) -> bool:
    """Whether reading may wait on the network, and give different content next time."""
    for given in as_list(inputs):
        with suppress(InvalidInput):  # `read_inputs` reports it
            if isinstance(given if isinstance(given, Input) else as_record(given), _FETCHED):
                return True
    return False


def _read_each(
    inputs: Inputs, access: InputAccess, read: Callable[[Input, InputAccess, Caption], Sequence[Exhibit]]
) -> JudgeInputs:
    if len(listed := as_list(inputs)) > MAX_INPUTS:
        raise TooLarge(f"One evaluation has at most {MAX_INPUTS:,} inputs. Join them, or give them as one JSON input.")
    exhibits, size, fetched = [], 0, 0
    for number, given in enumerate(listed, start=1):
        source = f"input {number}"
        try:
            item = as_record(given)
            if name := display_name(item):
                source += f" ({name[:200].encode(errors='replace').decode()})"
            if (fetched := fetched + isinstance(item, _FETCHED)) > MAX_FETCHED_INPUTS:
                raise TooLarge(f"over the limit of {MAX_FETCHED_INPUTS} fetched inputs in one evaluation")
            found = read(item, _access_for(given, access), Caption(item.label, item.tags, source))
            location = _location(item, access)
            for exhibit in found:
                exhibits.append(msgspec.structs.replace(exhibit, location=location) if location else exhibit)
                size += exhibit.size
        except InvalidInput as error:
            stop = "" if error.code == "missing_extra" or error.message.endswith((".", "?")) else "."
            raise type(error)(f"I{source[1:]}: {error.message}{stop}", code=error.code) from error.__cause__
        if size > MAX_TOTAL_CHARS:
            raise TooLarge(f"Together the inputs are over the limit of {MAX_TOTAL_CHARS:,} characters or image bytes.")
    if not exhibits:
        raise InvalidInput("There is nothing to judge. Give at least one input.")
    return JudgeInputs(tuple(exhibits))


def _location(item: Input, access: InputAccess) -> str | None:
    """A digest, since a URL may hold a token. An upload has none: its file name says nothing of where it came from."""
    match item:
        case FileInput(path=str(path)):
            address = os.path.abspath(access.path_to(path))  # noqa: PTH100 - `resolve` would follow a link that moves
        case UrlInput(url=url) | YouTubeInput(url=url):
            address = url.partition("#")[0]
        case _:
            return None
    return blake3(address.encode(errors="surrogatepass")).hexdigest(length=12)


def _access_for(given: object, access: InputAccess) -> InputAccess:
    """A path in a dict may come from an end user's JSON, so it may not lead to secrets. JSON cannot hold a `Path`."""
    may_be_json = isinstance(given, Mapping) and isinstance(given.get("path"), str)
    return replace(access, no_secrets=True) if may_be_json else access


def _read(item: Input, access: InputAccess, caption: Caption) -> Sequence[Exhibit]:
    match item:
        case TextInput():
            return [text_exhibit(item.text, caption)]
        case JsonInput():
            return [json_exhibit(item.data, caption)]
        case FileInput():
            return [read_exhibit(*_open_file(item, access), caption)]
        case UrlInput():
            from verdict_client.engine.inputs.pages import read_page

            return read_page(item, access, caption)
        case YouTubeInput():
            video_id = check_video(item)
            from verdict_client.engine.inputs.youtube_transcripts import fetch_transcript

            return [text_exhibit(fetch_transcript(video_id, item.lang, access), caption)]
        case AddedInput():
            return _read_plugin_input(item, access, caption)


def _outline(item: Input, access: InputAccess, caption: Caption) -> Sequence[Exhibit]:
    """As `_read`, with a placeholder for what is slow to read."""
    match item:
        case TextInput() | JsonInput():
            return _read(item, access, caption)
        case FileInput():
            content, kind = _open_file(item, access)
            if kind not in ("pdf", "html"):
                return [read_exhibit(content, kind, caption)]
            require_reader(kind)
            return [_placeholder([kind, content.charset, blake3(content.body).hexdigest()], caption)]
        case UrlInput():
            from verdict_client.engine.inputs.pages import check_page

            check_page(item, access)
        case YouTubeInput():
            check_video(item)
        case AddedInput():
            load_reader(item, access)
    return [_placeholder([item.__struct_config__.tag, *msgspec.structs.astuple(item)], caption)]


def _placeholder(identity: object, caption: Caption) -> Exhibit:
    """An image with text, so that no real exhibit has the same digest."""
    return Exhibit(type="image", text=to_compact_json(identity).decode(), **caption._asdict())


def _open_file(item: FileInput, access: InputAccess) -> tuple[Content, ContentKind]:
    content = read_file(item, access)
    return content, "image" if isinstance(item, ImageInput) else content.kind


def _read_plugin_input(item: AddedInput, access: InputAccess, caption: Caption) -> list[Exhibit]:
    returned = as_list(load_reader(item, access)())
    try:
        parts = [as_record(given) for given in returned]
    except InvalidInput as error:
        raise plugin_error(item, f"returned no input ({error.message})") from None
    if not parts or any(isinstance(part, AddedInput) for part in parts):
        raise plugin_error(item, "must return one or more inputs of the built-in types")
    return [
        exhibit
        for part in parts
        for exhibit in _read(part, access, caption.tagged(*part.tags)._replace(label=caption.label or part.label))
    ]


def read_single(given: InputLike) -> Exhibit:
    """Reads one trusted input that no rubric judges, such as a text to split or a list to rank."""
    exhibit, *others = read_inputs(given, OWN_INPUTS).exhibits
    if exhibit.image or others:
        raise InvalidInput("An image cannot be used here. Give text.", code="image_not_supported")
    return exhibit


def named_exhibit(name: str, value: object) -> Exhibit:
    """A string is text and any other value is JSON, so an untrusted value never causes a file or URL to be read."""
    caption = Caption(None, (), name)
    try:
        return text_exhibit(value, caption) if isinstance(value, str) else json_exhibit(value, caption)
    except InvalidInput as error:
        raise type(error)(f"{name.capitalize()}: {error.message}.", code=error.code) from None
