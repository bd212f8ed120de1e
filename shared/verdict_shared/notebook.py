"""Shows lines and tables as HTML in a notebook. Everything is escaped, so users' text stays text."""

import html
import itertools
from collections.abc import Iterable, Sequence

from verdict_shared.formatting import Table, counted
from verdict_shared.terminal import escape_line, escape_lines

MAX_ROWS = 10
_SHORT_CHARS = 16

# Without these classes, Jupyter typesets whatever stands between two dollar signs.
_NOT_MATHS = "tex2jax_ignore mathjax_ignore"
# Styles are inline, since an untrusted notebook drops style sheets. Text keeps the colour of the notebook's theme.
_CELL = "text-align:left;vertical-align:top;padding:0.25em 1em 0.25em 0.5em;max-width:40em;overflow-wrap:break-word"
_LINE = "margin:0.5em 0;white-space:pre-wrap;overflow-wrap:anywhere"
_BAR_COLOURS = {True: "#2da44e", False: "#e5534b", None: "#8c959f"}


def notebook_html(heading: str, parts: Iterable[str | Table], *, passed: bool | None = None) -> str:
    bar = f"border-left:4px solid {_BAR_COLOURS[passed]};padding-left:0.6em"
    title = f'<p style="{_LINE};{bar}"><strong>{html.escape(escape_line(heading))}</strong></p>'
    body = "".join(_line(part) if isinstance(part, str) else _table(part) for part in parts)
    return f'<div class="{_NOT_MATHS}">{title}{body}</div>'


def _line(text: str) -> str:
    text = text.strip("\n")
    return f'<p style="{_LINE}">{html.escape(escape_lines(text))}</p>' if text else ""


def _table(table: Table) -> str:
    rows = iter(table.rows)
    body = "".join(_row("td", row) for row in itertools.islice(rows, MAX_ROWS))
    more = sum(1 for _ in rows)
    return (
        '<div style="overflow-x:auto"><table style="margin:0.5em 0;border-collapse:collapse;table-layout:auto">'
        f"<thead>{_row('th', table.headings)}</thead><tbody>{body}</tbody></table></div>"
    ) + _line(f"and {counted(more, 'more row')}" if more else "")


def _row(tag: str, cells: Sequence[object]) -> str:
    return f"<tr>{''.join(_cell(tag, '' if cell is None else str(cell)) for cell in cells)}</tr>"


def _cell(tag: str, text: str) -> str:
    """A sentence gets room, which a long id gives up by breaking after its underscores."""
    shown = html.escape(escape_line(text))
    if len(text) <= _SHORT_CHARS:
        return f'<{tag} style="{_CELL};white-space:nowrap">{shown}</{tag}>'
    room = ";min-width:16em" * (text.count(" ") > 2)
    return f'<{tag} style="{_CELL}{room}">{shown.replace("_", "_<wbr>")}</{tag}>'
