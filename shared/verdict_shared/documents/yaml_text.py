"""YAML 1.2 text to nodes, and plain values to YAML that reads back the same."""

import re
from typing import Any

import yaml

from verdict_shared.documents.nodes import Builder, Node, Scalar, ScalarKind
from verdict_shared.documents.report import Report

# YAML 1.2's core schema. PyYAML's own follows 1.1, where `no` is false and `1:30` is 90.
_KINDS: dict[ScalarKind, re.Pattern[str]] = {
    "null": re.compile(r"~|null|Null|NULL|"),
    "boolean": re.compile(r"true|True|TRUE|false|False|FALSE"),
    "number": re.compile(
        r"[-+]?(\.[0-9]++|[0-9]++(\.[0-9]*+)?)([eE][-+]?[0-9]++)?|0o[0-7]++|0x[0-9a-fA-F]++"
        r"|[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)"
    ),
}
_TEXT_TAG = "tag:yaml.org,2002:str"


def _kind_of(unquoted: str) -> ScalarKind:
    return next((kind for kind, pattern in _KINDS.items() if pattern.fullmatch(unquoted)), "text")


def parse_yaml(text: str, report: Report) -> Node | None:
    try:
        return _build(text, report)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else None
        context = f" ({error.context} from line {error.context_mark.line + 1})" if error.context_mark else ""
        hint = "check the indentation, and put quotes around text that holds ': ' or starts with a symbol"
        report.stop(f"not valid YAML: {error.problem}{context}; {hint}", line=line)
    except yaml.reader.ReaderError as error:
        line = text.encode().count(b"\n", 0, error.position) + 1
        report.stop(f"not valid YAML: {error.reason}; remove it, and save the file as UTF-8", line=line)


def _build(text: str, report: Report) -> Node | None:
    # Events, because `yaml.compose` recurses without a limit and hides what aliases cost.
    builder = Builder(report)
    anchors: dict[str | None, Node] = {}
    open_anchors: list[str | None] = []
    for event in yaml.parse(text, Loader=yaml.CBaseLoader):
        line = event.start_mark.line + 1 if event.start_mark else 1
        if (tag := getattr(event, "tag", None)) not in (None, _TEXT_TAG):
            report.stop(f"YAML tags are not supported ({tag}); remove it, or quote the text", line=line)
        match event:
            case yaml.DocumentStartEvent() if builder.root is not None:
                report.stop("a second YAML document starts here; keep one to a file", line=line)
            case yaml.ScalarEvent():
                anchors[event.anchor] = scalar = _scalar(event, text, line)
                builder.add(scalar, line)
            case yaml.CollectionStartEvent():
                builder.open(line, is_mapping=isinstance(event, yaml.MappingStartEvent))
                open_anchors.append(event.anchor)
            case yaml.CollectionEndEvent():
                anchors[open_anchors.pop()] = builder.close()
            case yaml.AliasEvent() if event.anchor in anchors:
                builder.add(anchors[event.anchor], line)
            case yaml.AliasEvent():
                report.stop(f"*{event.anchor} names no finished anchor; quote text that starts with '*'", line=line)
    return builder.root


def _scalar(event: Any, text: str, line: int) -> Scalar:
    if event.style or event.tag:
        return Scalar(line, event.value, quoted=True)
    at = event.start_mark.index
    keyless = (
        not event.value and text[at : at + 1] in (",", "}") and not text[max(0, at - 80) : at].rstrip().endswith(":")
    )
    return Scalar(line, event.value, _kind_of(event.value), keyless=keyless)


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
