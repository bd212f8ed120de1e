"""Edits the text of a YAML or JSON document, and keeps every byte that an edit does not concern.

Invariants:
- After each edit the text is parsed again, and must read as the old values with just that edit. Otherwise it raises.
- A value that an alias or a merge shares is never changed for its other users. It is written out where it is edited.
"""

import codecs
import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from verdict_shared.decoding import decode
from verdict_shared.documents.nodes import MAX_BYTES, Node, Scalar
from verdict_shared.documents.problems import ProblemReport
from verdict_shared.documents.reading import parse_document
from verdict_shared.documents.reordering import reordered
from verdict_shared.documents.sections import KeyPath, show_path
from verdict_shared.documents.spans import Entry, Span, find_spans
from verdict_shared.documents.values import read_pairs
from verdict_shared.documents.yaml_text import write_scalar
from verdict_shared.errors import InvalidInput, TooLarge

_ENCODINGS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
_LINE_BREAK = re.compile(r"\r\n|\r|\n")
_REST_OF_LINE = re.compile(r"[^\r\n]*")
_COMMA_NEXT = re.compile(r"(?:\s|#[^\r\n]*+)*+,")
_COLON_NEXT = re.compile(r"(?:\s|#[^\r\n]*+)*+:")
_FIRST_INDENT = re.compile(r"[\r\n]( ++)[^\r\n]")
_ANCHOR = re.compile(r"&([\w-]+)")
_STEP = 2

# Given the value at a path, returns what should be there. `_ABSENT` stands for no value.
_Change = Callable[[Any], Any]
_ABSENT: Any = object()


class CannotEdit(InvalidInput):
    code = "cannot_edit"


class _Splice(NamedTuple):
    start: int
    end: int
    text: str


class Written(NamedTuple):
    """A number, boolean or null as it was typed, so that `1.10` stays `1.10` when it is written out again."""

    text: str


class DocumentText:
    """A document's text. Values are given as dicts, lists, text, numbers, booleans and None."""

    def __init__(self, data: bytes, file: str | None = None) -> None:
        self._file = file
        self._values = self._read(data)
        self._mark = next((mark for mark in _ENCODINGS if data.startswith(mark)), b"")
        self._text = decode(data)
        self._line_break = found[0] if (found := _LINE_BREAK.search(self._text)) else "\n"
        self._is_json = _is_json(self._text)

    @property
    def data(self) -> bytes:
        return self._encode(self._text)

    def get(self, path: KeyPath) -> Any:
        """The value at `path`, or None. A number, a boolean or a null comes as `Written`, which `set` takes too."""
        return None if (value := _value_at(self._values, path)) is _ABSENT else value

    def set(self, path: KeyPath, value: Any) -> None:
        """Replaces the value at `path`, or adds it after its mapping's last key. Missing mappings are made."""
        self._apply({path: lambda old: value})

    def remove(self, path: KeyPath) -> None:
        """Removes a key or a list's item, if it is there. Comments on other lines stay."""
        if _value_at(self._values, path) is not _ABSENT:
            self._apply({path: lambda old: _ABSENT})

    def remove_with_entries(self, path: KeyPath) -> None:
        """Removes a key with its list or mapping. Comments on their own lines between the entries stay."""
        if not isinstance(self.get(path), dict | list):
            return self.remove(path)
        key = next((each for each in self._entries_at(path[:-1]).entries if each.key == path[-1]), None)
        if not key or key.value.is_flow or not self._starts_line(key.start):
            return self.remove(path)
        next_line = _LINE_BREAK.search(self._text, key.key_end)
        splices = [_Splice(key.start - self._column(key.start), next_line.end() if next_line else len(self._text), "")]
        splices += (cut for at in range(len(key.value.entries)) for cut in self._cut(key.value, at))
        try:
            return self._accept(self._spliced(splices), _with_change(self._values, path, lambda old: _ABSENT), path)
        except CannotEdit:  # a block text above would take the comments in, or nothing would be left of the parent
            return self.remove(path)

    def extend(self, additions: Mapping[KeyPath, Sequence[Any]]) -> None:
        """Adds items to the end of the list at each path, which is made if it is missing."""

        def adding(items: Sequence[Any]) -> _Change:
            return lambda old: [*(old if isinstance(old, list) else ()), *items]

        self._apply({path: adding(items) for path, items in additions.items() if items})

    def rename(self, path: KeyPath, names: Mapping[str, str]) -> None:
        """Gives keys of the mapping at `path` new names, all at once, so that two can change places."""
        if not names:
            return
        entries = [entry for entry in self._entries_at(path).entries if entry.key in names]
        splices = [_Splice(each.start, each.key_end, self._flow(names[str(each.key)], None)) for each in entries]
        renamed = {names.get(key, key): value for key, value in self.get(path).items()}
        self._accept(self._spliced(splices), _with_change(self._values, path, lambda old: renamed), path)

    def reorder(self, path: KeyPath, order: Sequence[int]) -> None:
        """Moves the entries of a list or a mapping, with their comments. `order` has the present index of each."""
        if list(order) == sorted(order):
            return
        span, old = self._entries_at(path), self.get(path)
        if len(span.entries) != len(order):
            raise self._cannot_edit(path)
        pairs = list(_by_key(old).items())
        moved = dict(pairs[at] for at in order)
        new = moved if isinstance(old, dict) else list(moved.values())
        if splices := self._keep_last_text(span):
            self._accept(self._spliced(splices), self._values, path)
            span = self._entries_at(path)
        # A block text that moves to the end of the file needs a line break after it.
        text = reordered(self._text + self._line_break, span, order)
        wanted = _with_change(self._values, path, lambda old: new)
        shorter = text.removesuffix(self._line_break)
        self._accept(shorter if self._reads_as(self._encode(shorter), wanted) else text, wanted, path)

    def write_out_aliases(self) -> None:
        """Replaces each alias by its value, after which an anchored value can be edited, moved or removed alone."""
        anchored, splices = {}, []
        for path, span in _walk(find_spans(self._text, is_json=self._is_json), ()):
            if anchor := _ANCHOR.match(self._text, span.start):
                anchored[f"*{anchor[1]}"] = self.get(path)
            elif span.kind == "value" and (alias := self._text[span.start : span.end]) in anchored:
                splices.append(_Splice(span.start, span.end, self._flow(anchored[alias], None)))
        self._accept(self._spliced(splices), self._values, ())

    def _entries_at(self, path: KeyPath) -> Span:
        span = find_spans(self._text, is_json=self._is_json)
        for step in path:
            if not (entry := next((each for each in span.entries if each.key == step), None)):
                raise self._cannot_edit(path)
            span = entry.value
        return span

    def _apply(self, changes: Mapping[KeyPath, _Change]) -> None:
        wanted = self._values
        for path, change in changes.items():
            wanted = _with_change(wanted, path, change)
        wanted = _as_read(wanted)
        root = find_spans(self._text, is_json=self._is_json)
        self._accept(self._spliced(self._edit(root, self._values, wanted)), wanted, next(iter(changes), ()))

    def _spliced(self, splices: Sequence[_Splice]) -> str:
        pieces, done = [], 0
        for splice in sorted(splices, key=lambda each: each[:2]):
            pieces += [self._text[done : splice.start], splice.text.replace("\n", self._line_break)]
            done = max(done, splice.end)
        return "".join([*pieces, self._text[done:]])

    def _accept(self, text: str, wanted: Any, path: KeyPath) -> None:
        if (size := len(data := self._encode(text))) > MAX_BYTES:
            raise TooLarge(f"{self._file or 'The file'} would grow to {size:,} bytes, and the limit is 1 MB.")
        if not self._reads_as(data, wanted):
            raise self._cannot_edit(path)
        self._text, self._values = text, wanted

    def _cannot_edit(self, path: KeyPath) -> CannotEdit:
        return CannotEdit(
            f"Cannot change {show_path(path) or 'a value'} in {self._file or 'the file'} and nothing else. "
            "If a YAML anchor or merge shares it, write it out in each place, and try again."
        )

    def _encode(self, text: str) -> bytes:
        return self._mark + text.encode(_ENCODINGS.get(self._mark, "utf-8"))

    def _read(self, data: bytes) -> Any:
        report = ProblemReport("document", self._file)
        values = _values_of(parse_document(data, report), report)
        report.raise_if_any()
        return values

    def _reads_as(self, data: bytes, wanted: Any) -> bool:
        try:
            return bool(self._read(data) == wanted)
        except InvalidInput:
            return False

    def _edit(self, span: Span, old: Any, new: Any) -> list[_Splice]:
        """Changes a collection that is written at `span` into one that lacks nothing of it, or just one entry."""
        entries = {entry.key: entry for entry in span.entries}
        if (gone := _only_removal(old, new)) is not None:
            return self._cut(span, list(entries).index(gone)) if gone in entries else []
        old, new = _by_key(old), _by_key(new)
        splices, added = [], {}
        for key, value in new.items():
            if value != old.get(key, _ABSENT):
                if key in entries:
                    splices += self._edit_entry(span, entries[key], old[key], value)
                else:
                    added[key] = value
        if not added:
            return splices
        # If the last entry is edited too, that edit sees to its text.
        is_last_edited = any(each.end >= span.end for each in splices)
        return [*splices, *([] if is_last_edited else self._keep_last_text(span)), self._append(span, added)]

    def _edit_entry(self, parent: Span, entry: Entry, old: Any, new: Any) -> list[_Splice]:
        span = entry.value
        is_alike = span.entries and new and type(old) is type(new)
        if is_alike and (_by_key(old).keys() <= _by_key(new).keys() or _only_removal(old, new) is not None):
            return self._edit(span, old, new)
        after_key = _COLON_NEXT.match(self._text, entry.key_end) if parent.kind == "mapping" else None
        start, column = after_key.end() if after_key else entry.key_end, self._column(entry.start)
        if parent.is_flow:
            lines = self._indent_of(entry.start) if self._starts_line(entry.start) else None
            if span.start == span.end:
                return [_Splice(start, start, f"{'' if after_key else ':'} {self._flow(new, lines)}")]
            return [_Splice(span.start, span.end, self._flow(new, lines))]
        written, end = self._block(new, column), max(start, span.end)
        if span.kind == "value" and (header := span.block_header) and (text := self._block_text(span, header, new)):
            return [_Splice(header.start, end, text)]
        if not written.startswith("\n"):
            if span.kind == "value" and (header := span.block_header):  # a comment may follow its `|`
                written += self._text[header.stop : self._line_end(header.stop)].rstrip()
            return [_Splice(start, end, written)]
        # A comment after the old value stays on the key's line.
        return [_Splice(start, end, ""), _Splice(self._line_end(end), self._line_end(end), written)]

    def _block_text(self, span: Span, header: slice, new: Any) -> str | None:
        """Several lines in place of a block text, at its indent, so that a diff shows those that changed."""
        lines = new.split("\n") if isinstance(new, str) else []
        if len(lines) < 2 or new != new.strip() or not all(line.isprintable() for line in lines):
            return None
        header_end = self._line_end(header.stop)
        first_line = _FIRST_INDENT.search(self._text, header_end, span.end)
        if not first_line or re.search(r"[0-9]", self._text[header]):  # a digit fixes the indent
            return None
        indented = (line and first_line[1] + line for line in lines)
        return "\n".join([f"|-{self._text[header.stop : header_end]}", *indented])

    def _keep_last_text(self, span: Span) -> list[_Splice]:
        """A block text that ends the file has no final line break, and must not gain one from what is put after it."""
        if not (header := span.block_header) or span.end < len(self._text):
            return []
        return [_Splice(header.start, header.stop, re.sub(r"[+-]", "", self._text[header]) + "-")]

    def _append(self, span: Span, added: Mapping[Any, Any]) -> _Splice:
        first, last = span.entries[0], span.entries[-1]
        pairs = [(key if span.kind == "mapping" else None, value) for key, value in added.items()]
        if not span.is_flow:
            at, column = self._line_end(last.end), self._column(first.start)
            lines = self._block_entries(pairs, column)
            if last.value.block_header and (line_break := _LINE_BREAK.match(self._text, at)):
                # Such text owns its line break, and may own the empty lines after it.
                return _Splice(line_break.end(), line_break.end(), f"{lines[1:]}\n")
            return _Splice(at, at, lines)
        indent = self._indent_of(last.start) if self._starts_line(last.start) else None
        gap = " " if indent is None else f"\n{indent}"
        entries = [self._flow_entry(key, value, indent) for key, value in pairs]
        rest = self._text[last.end : self._line_end(last.end)]
        if indent is not None and re.fullmatch(r"\s*,?\s+#.*", rest):  # the comment stays with its item
            comma = "" if _COMMA_NEXT.match(self._text, last.end) else ","
            return _Splice(last.end, last.end + len(rest), comma + rest + gap + f",{gap}".join(entries))
        return _Splice(last.end, last.end, "".join(f",{gap}{entry}" for entry in entries))

    def _cut(self, span: Span, at: int) -> list[_Splice]:
        entry, text = span.entries[at], self._text
        start, end, splices = entry.start, entry.end, []
        if span.is_flow and (comma := _COMMA_NEXT.match(text, end)):
            end = comma.end()
        elif span.is_flow and at and (comma := _COMMA_NEXT.match(text, span.entries[at - 1].end)):
            splices.append(_Splice(comma.end() - 1, comma.end(), ""))
        rest = text[end : self._line_end(end)]
        if self._starts_line(start) and re.fullmatch(r"\s*(#.*)?", rest):
            line_break = _LINE_BREAK.match(text, end + len(rest))
            return [*splices, _Splice(start - self._column(start), line_break.end() if line_break else len(text), "")]
        if at + 1 < len(span.entries):
            following = span.entries[at + 1].start
            has_comment = "#" in text[end + len(rest) : following]
            return [_Splice(start, end + len(rest) if has_comment else following, "")]
        return [*splices, _Splice(len(text[:start].rstrip(" ")), end, "")]

    def _block(self, value: Any, column: int) -> str:
        """What follows the colon or the dash of an entry that starts in `column`."""
        if not (value and isinstance(value, dict | list)):
            return f" {self._flow(value, None, in_flow=False)}"
        return self._block_entries(_pairs(value), column + _STEP)

    def _block_entries(self, pairs: Sequence[tuple[str | None, Any]], column: int) -> str:
        lines = []
        for key, value in pairs:
            written = self._block(value, column)
            lead = f"- {written.lstrip()}" if key is None else f"{write_scalar(key)}:{written}"
            lines.append(f"\n{' ' * column}{lead}")
        return "".join(lines)

    def _flow(self, value: Any, indent: str | None, *, in_flow: bool = True) -> str:
        """On one line, or with an `indent` on a line for each entry."""
        if isinstance(value, Written):
            return value.text or "null"
        if isinstance(value, str):
            return json.dumps(value, ensure_ascii=False) if self._is_json else write_scalar(value, in_flow=in_flow)
        opening, closing = "{}" if isinstance(value, dict) else "[]"
        if indent is None or not value:
            return opening + ", ".join(self._flow_entry(*pair, None) for pair in _pairs(value)) + closing
        inner = indent + ("\t" if indent.startswith("\t") else " " * _STEP)
        entries = ",".join(f"\n{inner}{self._flow_entry(*pair, inner)}" for pair in _pairs(value))
        return f"{opening}{entries}\n{indent}{closing}"

    def _flow_entry(self, key: str | None, value: Any, indent: str | None) -> str:
        return ("" if key is None else f"{self._flow(key, None)}: ") + self._flow(value, indent)

    def _column(self, at: int) -> int:
        return at - 1 - max(self._text.rfind("\n", 0, at), self._text.rfind("\r", 0, at))

    def _indent_of(self, at: int) -> str:
        return self._text[at - self._column(at) : at]

    def _starts_line(self, at: int) -> bool:
        return not self._indent_of(at).strip()

    def _line_end(self, at: int) -> int:
        return found.end() if (found := _REST_OF_LINE.match(self._text, at)) else at


def _is_json(text: str) -> bool:
    try:
        json.loads(text, parse_int=str)
    except ValueError:
        return False
    return True


def _walk(span: Span, path: KeyPath) -> Iterator[tuple[KeyPath, Span]]:
    yield path, span
    for entry in span.entries:
        yield from _walk(entry.value, (*path, entry.key))


def _by_key(collection: dict[str, Any] | list[Any]) -> dict[Any, Any]:
    return collection if isinstance(collection, dict) else dict(enumerate(collection))


def _only_removal(old: Any, new: Any) -> str | int | None:
    """The key or the index of the entry that `new` lacks, if that is all that differs."""
    if len(new) != len(old) - 1:
        return None
    remaining = _by_key(new)
    gone: str | int = next(key for key, value in _by_key(old).items() if remaining.get(key, _ABSENT) != value)
    return gone if _with_change(old, (gone,), lambda value: _ABSENT) == new else None


def _pairs(collection: dict[str, Any] | list[Any]) -> list[tuple[str | None, Any]]:
    return list(collection.items()) if isinstance(collection, dict) else [(None, item) for item in collection]


def _values_of(node: Node, report: ProblemReport, path: KeyPath = ()) -> Any:
    if isinstance(node, Scalar):
        return node.text if node.kind == "text" else Written(node.text)
    if node.is_mapping:
        return {key: _values_of(value, report, (*path, key)) for key, value in read_pairs(node, path, report).items()}
    return [_values_of(item, report, (*path, index)) for index, item in enumerate(node.children)]


def _as_read(value: Any) -> Any:
    """`value` in the form that `_values_of` gives."""
    if isinstance(value, str | Written):
        return value
    if isinstance(value, Mapping):
        return {key: _as_read(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_as_read, value))
    return Written(json.dumps(value))


def _value_at(values: Any, path: KeyPath) -> Any:
    for step in path:
        if isinstance(values, list) and isinstance(step, int) and 0 <= step < len(values):
            values = values[step]
        else:
            values = values.get(step, _ABSENT) if isinstance(values, dict) else _ABSENT
    return values


def _with_change(values: Any, path: KeyPath, change: _Change) -> Any:
    if not path:
        return change(values)
    step, old = path[0], _value_at(values, path[:1])
    if isinstance(step, int) and old is _ABSENT:
        raise CannotEdit(f"There is no item {step} to change.")
    new = _with_change(old, path[1:], change)
    if isinstance(step, int):
        return [*values[:step], *([] if new is _ABSENT else [new]), *values[step + 1 :]]
    changed = (values if isinstance(values, dict) else {}) | {step: new}
    return {key: value for key, value in changed.items() if value is not _ABSENT}
