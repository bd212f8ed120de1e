"""Parses YAML 1.2 into nodes, and writes plain values as YAML that reads back the same."""

import itertools
import re
import sys
from collections.abc import Iterator
from typing import Any, cast

import yaml

from verdict_shared.documents.nodes import TOO_DEEP, Node, NodeBuilder, Scalar, ScalarKind
from verdict_shared.documents.problems import ProblemReport

# YAML 1.2's core schema. PyYAML's own follows 1.1, where `no` is false and `1:30` is 90.
_KINDS: dict[ScalarKind, str] = {
    "null": r"~|null|Null|NULL|",
    "boolean": r"true|True|TRUE|false|False|FALSE",
    "number": (
        r"[-+]?(\.[0-9]++|[0-9]++(\.[0-9]*+)?)([eE][-+]?[0-9]++)?|0o[0-7]++|0x[0-9a-fA-F]++"
        r"|[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)"
    ),
}
_KIND = re.compile("|".join(f"(?P<{kind}>{pattern})" for kind, pattern in _KINDS.items()))
_KIND_STARTS = "~nNtTfF+-.0123456789"  # most text can skip the pattern

_CORE = "tag:yaml.org,2002:"
_TEXT_TAG = f"{_CORE}str"
_TAGGED_KINDS = {f"{_CORE}null": "null", f"{_CORE}bool": "boolean", f"{_CORE}int": "number", f"{_CORE}float": "number"}
_TAGS = {None, "!", _TEXT_TAG, f"{_CORE}map", f"{_CORE}seq", *_TAGGED_KINDS}
_NO_TAGS = "YAML tags are not supported; remove this one, or quote text that starts with '!'"

# Text in YAML 1.2, and often pasted from word processors. The parser follows 1.1, and would end the line there.
_OLD_LINE_BREAKS = "\x85\u2028\u2029"
_COLON_NEXT = re.compile(r"(?:\s|#.*+)*+:")

# Starts with a letter, and has nothing that would start a comment or make it a key.
_PLAIN = re.compile(r"[^\W\d](?:[^ :]| (?!#|\Z)|:(?! |\Z))*+")
# YAML 1.1, which many tools still read, has more words that are not text.
_OLD_WORDS = {"y", "n", "yes", "no", "on", "off", "true", "false", "null"}

# The remedy for a syntax error, by the first sign that is found near it.
_HINTS = {
    r"^(<{7}|={7}|>{7})": "resolve the merge conflict",
    r"^ *\t": "indent with spaces, not tabs",
    r"(^ *|[:-])\xa0": "replace each no-break space with a plain one",
    r"^```": "remove the ``` lines around the text",
    r"": "check the indentation, and put quotes around text that holds ': ' or starts with a symbol",
}


def _kind_of(unquoted: str) -> ScalarKind:
    match = _KIND.fullmatch(unquoted) if unquoted[:1] in _KIND_STARTS else None
    return cast("ScalarKind", match.lastgroup) if match else "text"


def parse_yaml(text: str, report: ProblemReport) -> Node | None:
    # Refused before parsing, since the parser compares each such directive with every other.
    if directive := re.search(r"^%TAG[ \t]", text, re.MULTILINE):
        report.stop(_NO_TAGS, line=text.count("\n", 0, directive.start()) + 1)
    text, hidden = hide_old_line_breaks(text.lstrip("\ufeff"))
    try:
        return _build(text, hidden, report)
    except yaml.MarkedYAMLError as error:
        report.stop(_explain(error, text), line=error.problem_mark.line + 1 if error.problem_mark else None)
    except yaml.reader.ReaderError as error:
        line = text.encode().count(b"\n", 0, error.position) + 1
        report.stop(f"not valid YAML: {error.reason}; remove it, and save the file as UTF-8", line=line)
    except UnicodeDecodeError:  # only the %-escapes of a tag can spell bytes that are not UTF-8
        report.stop(_NO_TAGS)


def hide_old_line_breaks(text: str) -> tuple[str, dict[int, int]]:
    """The text with stand-ins that it neither holds nor escapes, and the table that translates them back."""
    if not any(character in text for character in _OLD_LINE_BREAKS):
        return text, {}
    taken = {*map(ord, text), *(int(digits, 16) for digits in re.findall(r"\\U([0-9a-fA-F]{8})", text))}
    free = itertools.filterfalse(taken.__contains__, range(sys.maxunicode, 0, -1))
    stand_ins = dict(zip(map(ord, _OLD_LINE_BREAKS), free, strict=False))
    return text.translate(stand_ins), {stand_in: original for original, stand_in in stand_ins.items()}


def _explain(error: yaml.MarkedYAMLError, text: str) -> str:
    if "invalid Unicode" in str(error.problem):
        return "this escape is a surrogate, which is half a character; write the character itself, or as \\U0001F600"
    if "nesting depth" in str(error.problem):
        return TOO_DEEP
    context = f" ({error.context} from line {error.context_mark.line + 1})" if error.context_mark else ""
    line = error.problem_mark.line if error.problem_mark else 0
    # The parser often notices a line late.
    nearby = "\n".join(text.split("\n")[max(0, line - 1) : line + 1])
    hint = next(hint for sign, hint in _HINTS.items() if re.search(sign, nearby, re.MULTILINE))
    return f"not valid YAML: {error.problem}{context}; {hint}"


def _build(text: str, hidden: dict[int, int], report: ProblemReport) -> Node | None:
    # Events, because `yaml.compose` recurses without a limit and hides what aliases cost.
    builder = NodeBuilder(report)
    anchors: dict[str | None, Node] = {}
    open_anchors: list[str | None] = []
    previous_end = 0
    events: Iterator[Any] = iter(yaml.CBaseLoader(text).get_event, None)
    for event in events:
        line = event.start_mark.line + 1
        if getattr(event, "tag", None) not in _TAGS:
            report.stop(_NO_TAGS, line=line)
        match event:
            case yaml.ScalarEvent():
                anchors[event.anchor] = scalar = _scalar(event, line, text, previous_end, report)
                if hidden:
                    scalar.text = scalar.text.translate(hidden)
                builder.add(scalar)
            case yaml.CollectionStartEvent():
                builder.open(line, is_mapping=isinstance(event, yaml.MappingStartEvent))
                open_anchors.append(event.anchor)
            case yaml.CollectionEndEvent():
                anchors[open_anchors.pop()] = builder.close()
            case yaml.AliasEvent() if event.anchor in anchors:
                builder.repeat(anchors[event.anchor], line)
            case yaml.AliasEvent():
                name = f"*{event.anchor:.100}"
                report.stop(f"{name} names no finished anchor; quote text that starts with '*'", line=line)
            case yaml.DocumentStartEvent() if builder.root is not None:
                report.stop("a second YAML document starts here; keep one to a file", line=line)
        previous_end = event.end_mark.index
    return builder.root


def _scalar(event: Any, line: int, text: str, previous_end: int, report: ProblemReport) -> Scalar:
    if event.tag in _TAGGED_KINDS:
        if _kind_of(event.value) != _TAGGED_KINDS[event.tag]:
            report.stop(f"its tag asks for a {_TAGGED_KINDS[event.tag]}, and this is none; remove the tag", line=line)
    elif event.style or event.tag:
        return Scalar(line, event.value, quoted=True)
    scalar, start = Scalar(line, event.value, _kind_of(event.value)), event.start_mark.index
    if not event.value:
        scalar.keyless = text.startswith((",", "}"), start) and not _COLON_NEXT.match(text, previous_end)
    scalar.touches_comma = text[start - 1 : start] == ","
    return scalar


class _Dumper(yaml.SafeDumper):
    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, indentless=False)

    def ignore_aliases(self, data: object) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        if not text.replace("\n", "").isprintable() or _kind_of(text) != "text":
            return self.represent_scalar(_TEXT_TAG, text, style='"')
        return self.represent_scalar(_TEXT_TAG, text, style="|" if "\n" in text else None)


_Dumper.add_representer(str, _Dumper.represent_text)


def write_yaml(value: object) -> str:
    return yaml.dump(value, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=120)


def write_scalar(text: str, *, in_flow: bool = False) -> str:
    """On one line, and in quotes unless every YAML reader takes it for this text without them."""
    is_plain = _PLAIN.fullmatch(text) and text.isprintable() and text.lower() not in _OLD_WORDS
    if is_plain and not (in_flow and re.search(r"[][{},?:]", text)):
        return text
    escaped = (each if each.isprintable() else each.encode("unicode_escape").decode() for each in _quoted(text))
    return "".join(escaped)


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'
