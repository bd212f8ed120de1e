"""Reads the fields that `templates/batches/parts.html` writes."""

import math
from collections.abc import Mapping, Sequence

from verdict_client.batches.matching import Target
from verdict_client.engine.cost.budget import Budget
from verdict_client.workspace.cases.table_cases import Columns, Matching
from verdict_client.workspace.cases.table_header import MAX_TITLE_LINES
from verdict_shared.errors import InvalidInput

Form = Mapping[str, str]

_MAX_DIGITS = 9


def read_columns(form: Form) -> Columns:
    """How the file is read, before any column is matched."""
    header = _whole_number(form, "header", "The header's row")
    if header is not None and not 1 <= header <= MAX_TITLE_LINES + 1:
        raise InvalidInput(f"The header's row is from 1 to {MAX_TITLE_LINES + 1}.")
    sheet, encoding = form.get("sheet") or None, form.get("encoding") or None
    return Columns(sheet=sheet, encoding=encoding, matching=Matching(), header_line=header)


def read_chosen(form: Form, targets: Sequence[Target]) -> dict[str, int] | None:
    """Each target's column. None until a person has chosen, since a choice of no column also counts."""
    if not any(target.key in form for target in targets):
        return None
    chosen = {target.key: _whole_number(form, target.key, "A column") for target in targets}
    return {key: at for key, at in chosen.items() if at is not None}


def read_budget(form: Form) -> Budget | None:
    text = form.get("max_cost", "").strip().removeprefix("$")
    try:
        max_cost = float(text) if text else None
    except ValueError:
        max_cost = math.nan
    if max_cost is not None and not 0 <= max_cost < math.inf:
        raise InvalidInput("The limit on cost is a number of dollars, such as 2.50.")
    return Budget.of(_whole_number(form, "max_calls", "The limit on calls"), max_cost)


def read_attempt(form: Form) -> int:
    if (attempt := _whole_number(form, "attempt", "The attempt")) is None:
        raise InvalidInput("Nothing was started. Look at the estimate, and start from there.")
    return attempt


def _whole_number(form: Form, key: str, name: str) -> int | None:
    if not (text := form.get(key, "").strip()):
        return None
    if not (text.isdecimal() and len(text) <= _MAX_DIGITS):
        raise InvalidInput(f"{name} is a whole number of up to {_MAX_DIGITS} digits.")
    return int(text)
