"""Generative judges. Every evaluation imports this, so a vendor's SDK is imported only for its first request."""

from collections.abc import Iterable

from verdict_client.engine.calls.retrying import RequestTooLarge, RetryingCall
from verdict_client.engine.inputs.exhibits import JudgeInputs
from verdict_client.engine.judges.llm.image_limits import with_fitting_images
from verdict_client.engine.judges.llm.judgement import parse_answer
from verdict_client.engine.judges.llm.prompt import prompt_for
from verdict_client.engine.judges.llm.vendors import VENDORS, Endpoint, resolve_endpoint
from verdict_client.engine.permissions import Permissions
from verdict_client.engine.providers.hosted.limits import too_large_error
from verdict_client.engine.questions import Question
from verdict_client.extras import require_extra
from verdict_client.records.answers import Answer
from verdict_shared.errors import InvalidInput
from verdict_shared.rubric.judges import LlmJudge

# Only known options pass. Servers keep gaining others that fetch addresses, run tools or forward the request.
ALLOWED_OPTIONS = (
    "frequency_penalty",
    "max_completion_tokens",
    "max_tokens",
    "min_p",
    "presence_penalty",
    "reasoning",
    "repetition_penalty",
    "seed",
    "service_tier",
    "temperature",
    "thinking",
    "top_k",
    "top_p",
    "verbosity",
)


def check_options(names: Iterable[str]) -> None:
    for name in names:
        if name not in ALLOWED_OPTIONS:
            raise InvalidInput(
                f"a generative judge's `options` cannot hold {name[:100]!r}; they may set {', '.join(ALLOWED_OPTIONS)}",
                code="invalid_options",
            )


def llm_model_name(judge: LlmJudge) -> str:
    """The model that this judge asks for. It needs no key."""
    return judge.model or VENDORS[judge.provider].default_model


def authorize_llm(judge: LlmJudge, permissions: Permissions) -> Endpoint:
    """Raises a `VerdictError` for bad options, and for what this machine lacks: the extra, an allowance or a key."""
    require_extra("llm", "a generative judge", judge.provider, "httpx2")
    check_options(judge.options)
    return resolve_endpoint(judge, permissions)


def judge_llm(
    judge: LlmJudge,
    question: Question,
    instructions: str,
    language: str | None,
    inputs: JudgeInputs,
    permissions: Permissions,
    call: RetryingCall,
) -> Answer:
    """One sample. `instructions` is the finished text of the question."""
    endpoint = authorize_llm(judge, permissions)
    from verdict_client.engine.judges.llm.sending import complete  # heavy

    model, prompt = llm_model_name(judge), prompt_for(question, instructions, language, inputs)
    try:
        if judge.provider == "anthropic":
            prompt = with_fitting_images(prompt)
        return parse_answer(complete(endpoint, judge, model, prompt, call), question, inputs, model, endpoint)
    except RequestTooLarge as error:
        examples = [text for option in question.options for text in option.examples]
        raise too_large_error(inputs, error.message, examples) from None
