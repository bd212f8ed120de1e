"""Gathers what someone should see before approving a request."""

from dataclasses import dataclass

from verdict_client.analysis.changes import Difference
from verdict_client.operations.context import Context
from verdict_client.operations.differences import differences_between
from verdict_shared.wire.approvals import PromotionRequest
from verdict_shared.wire.protection import PromotionPreview


@dataclass(frozen=True)
class RequestReview:
    """`differences` are by name. `preview` is of the evidence and the policy as they are now."""

    differences: dict[str, list[Difference]]
    preview: PromotionPreview


def review_request(context: Context, request: PromotionRequest) -> RequestReview:
    return RequestReview(
        differences={
            move.name: differences_between(context, move.name, move.from_version_id, move.version_id)
            for move in request.moves
        },
        preview=context.project.preview_promotion(
            request.environment, {move.name: move.version_id for move in request.moves}
        ),
    )
