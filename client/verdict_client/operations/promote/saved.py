"""Reads a plan that `promote --dry-run --json` wrote."""

from pathlib import Path

import msgspec

from verdict_client.files import read_file, shown
from verdict_client.operations.context import Context
from verdict_client.operations.differences import differences_between
from verdict_client.operations.guards import check_reason
from verdict_client.operations.promote.plan import PLAN_VERSION, PromotionPlan
from verdict_client.records import Record
from verdict_shared.errors import InvalidInput

MAX_PLAN_BYTES = 250_000_000


class _Versioned(Record, frozen=True, kw_only=True):
    plan_version: int


def read_plan(path: Path) -> PromotionPlan:
    try:
        text = read_file(path, MAX_PLAN_BYTES).decode("utf-8-sig")
        if msgspec.json.decode(text, type=_Versioned).plan_version > PLAN_VERSION:
            raise InvalidInput(f"{shown(path)} is from a newer Verdict. Upgrade verdict-rubrics.", code="newer_format")
        return msgspec.json.decode(text, type=PromotionPlan)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InvalidInput(
            f"{shown(path)} is not a plan: {error}. Make one with `verdict promote ... --dry-run --json`, as UTF-8.",
            code="invalid_plan",
        ) from None


def reviewed(context: Context, plan: PromotionPlan, reason: str | None) -> PromotionPlan:
    """A plan from a file, with its versions verified and what it says of them worked out again."""
    changes = [
        msgspec.structs.replace(
            change, differences=differences_between(context, change.name, change.expected_version_id, change.version())
        )
        for change in plan.changes
    ]
    return msgspec.structs.replace(plan, changes=changes, reason=check_reason(reason) or plan.reason)
