"""Refuses at once what would be refused later, before anything is queued or paid for.

None of this is a guard. The engine checks again when it reads an input or asks a judge.
"""

from contextlib import suppress

from verdict_client.desk.rubrics import BROUGHT
from verdict_client.engine.inputs.addresses import require_public
from verdict_client.engine.inputs.fetching import checked_url, within
from verdict_client.engine.inputs.fields import as_field_inputs
from verdict_client.engine.inputs.given import as_record, listed
from verdict_client.engine.inputs.reading import check_inputs
from verdict_client.engine.outlook import refusals
from verdict_client.engine.permissions import Reach
from verdict_client.engine.plan import plan_of
from verdict_client.operations.evaluate import permissions_for
from verdict_client.operations.references import Resolved
from verdict_client.records import Inputs, UrlInput
from verdict_shared.errors import InvalidInput, NotAllowed

LOOKUP_SECONDS = 2.0


def vet_rubric(resolved: Resolved) -> None:
    """A rubric of the operator's choosing is judged as far as it can be, as it is by the SDK."""
    if resolved.origin == BROUGHT:
        for name, error in refusals(plan_of(resolved.version), permissions_for(BROUGHT)):
            if isinstance(error, NotAllowed):
                raise NotAllowed(f"{name}: {error.message}.", code=error.code)


def vet_inputs(resolved: Resolved, inputs: Inputs, reach: Reach) -> None:
    fields = resolved.version.rubric.fields
    check_inputs(inputs, reach, fields)
    for number, item in enumerate(map(as_record, listed(as_field_inputs(inputs, fields))), start=1):
        if isinstance(item, UrlInput):
            try:
                _vet_address(item.url, reach)
            except InvalidInput as error:
                raise InvalidInput(f"Input {number}: {error.message}.", code=error.code) from None


def vet_webhook(url: str, reach: Reach) -> None:
    try:
        _vet_address(url, reach)
    except InvalidInput as error:
        if error.code == "input_not_allowed":
            raise InvalidInput("The webhook's address is not a public one.", code="webhook_not_allowed") from None
        raise InvalidInput("The webhook is not a whole http:// or https:// URL.", code="invalid_webhook") from None


def _vet_address(url: str, reach: Reach) -> None:
    parts = checked_url(url)
    if not reach.private_addresses:
        with suppress(TimeoutError):
            within(LOOKUP_SECONDS, require_public(parts))
