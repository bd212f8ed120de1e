"""The tool that says whether an LLM call is really a decision."""

from typing import Annotated

from msgspec import Meta

from verdict_client.gateway.rubrics import POSTED
from verdict_client.judging.evaluate import permissions_for
from verdict_client.mcp.context import RequestContext
from verdict_client.mcp.tool import Arguments
from verdict_client.swap.advice import MAX_CHARS, SwapAdvice, advise_swap


class SwapArguments(Arguments, frozen=True, kw_only=True):
    prompt: Annotated[
        str, Meta(description=f"The prompt, or the code around one call, as text of up to {MAX_CHARS:,} characters.")
    ]
    usage: Annotated[str | None, Meta(description="How the program uses the reply.")] = None
    model: Annotated[str | None, Meta(description="The decision model to ask: jev, clef or PROVIDER:MODEL.")] = None


def swap(context: RequestContext, arguments: SwapArguments) -> SwapAdvice:
    """Say whether a call to an LLM is really a decision, which a rubric could make. This may pay for calls to models.

    The `verdict` is swap (replace the call with a rubric), split (let a rubric decide, and ask the LLM only for
    the text) or keep. The first two come with up to three `suggestions`, whose rubrics
    `verdict init --template TEMPLATE` writes. What looks like a secret is not sent to the model, and nothing is stored.
    """
    return advise_swap(arguments.prompt, permissions_for(POSTED), usage=arguments.usage, model=arguments.model)
