"""The three guards, whose callers stop only on certain words, and act on every other verdict.

A project's rubric of the same name may have other outcomes and fields, as one made from an older template has. So the
verdict is worked out from the outcome's tone, and only a sure pass lets the caller act, unless the outcome's own key
says to act first and review later.
"""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from verdict_shared.errors import InvalidInput
from verdict_shared.names import slugify
from verdict_shared.rubric.outcomes import Outcome
from verdict_shared.rubric.schema import Rubric


@dataclass(frozen=True, kw_only=True)
class Guard:
    """`refuse` answers a fail and `hold` an outcome that is unsure. `stops` are all the verdicts that stop a caller.

    `reviewed_later` is the one outcome on which a caller may act before a person has seen it.

    `fields` has each key that callers send, with the fields that take it in a rubric which lacks that key.
    """

    refuse: str
    hold: str
    stops: tuple[str, ...]
    allow: str | None = None
    reviewed_later: str | None = None
    fields: Mapping[str, tuple[str, ...]] = field(default_factory=dict)

    def verdict_for(self, rubric: Rubric, outcome: Outcome) -> str:
        # A failed gate, threshold or check cancels only a pass, so any other outcome may hide one.
        may_act_first = outcome.key == self.reviewed_later and outcome.tone != "fail" and not rubric.can_pass_or_fail
        if outcome.key in self.stops or may_act_first:
            return outcome.key
        if outcome.tone == "pass" and not outcome.review:
            return self.allow or outcome.key
        return self.refuse if outcome.tone == "fail" else self.hold

    def inputs_for(self, rubric: Rubric, given: dict[str, Any]) -> dict[str, Any]:
        """Refuses a key that no field takes. Ignoring it, as for any other judge, would pass what was never read."""
        keys = {each.key for each in rubric.fields}
        renamed: dict[str, Any] = {}
        for key, others in self.fields.items():
            if key in keys or given.get(key) is None:
                continue
            if not keys.issuperset(others):
                raise InvalidInput(f"This project's rubric has no field {key!r}. Add it.", code="invalid_fields")
            if twice := next((other for other in others if given.get(other) is not None), None):
                raise InvalidInput(f"Send {key!r} or {twice!r}, and not both.", code="invalid_fields")
            renamed |= {other: _tool_name(given[key]) if other == "tool" else given[key] for other in others}
        return given | renamed


_GUARDS = {
    "tool-call-firewall": Guard(
        refuse="deny",
        hold="ask",
        stops=("deny", "ask"),
        allow="allow",
        fields={"task": ("request",), "tool_call": ("tool", "arguments")},
    ),
    # These two have no word for a hold: their callers go ahead on anything but a stop, even if it needs review.
    "prompt-injection-guard": Guard(refuse="block", hold="block", stops=("block",), fields={"message": ("text",)}),
    "llm-reply-guard": Guard(
        refuse="block",
        hold="block",
        stops=("block", "support"),
        reviewed_later="send_and_review",
        fields={"prompt": ("message",), "reply": ("reply",)},
    ),
}
# The same guards, by their templates' other names.
_SLUGS = {
    "agent-firewall": "tool-call-firewall",
    "prompt-injection": "prompt-injection-guard",
    "reply-guard": "llm-reply-guard",
}


def find_guard(slug: str | None) -> Guard | None:
    name = slugify(slug or "")
    return _GUARDS.get(_SLUGS.get(name, name))


def _tool_name(call: Any) -> Any:
    """The whole call, if it names no tool in a usual way. The field for the arguments always gets the whole call."""
    with suppress(ValueError, RecursionError):
        match json.loads(call) if isinstance(call, str) else call:
            case {"function": {"name": str(name)}} | {"name": str(name)} | {"tool": str(name)} if name.strip():
                return name
    return call
