"""The keyless provider: the likeliest answer is the one whose examples, or meaning, are most like the inputs."""

import os
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from verdict_client.engine.calls.retrying import Hopeless, RetryingCall
from verdict_client.engine.inputs.exhibits import JudgeInputs
from verdict_client.engine.permissions import Permissions
from verdict_client.engine.providers.local.answers import known_answers
from verdict_client.engine.providers.local.sources import ModelSource, model_source
from verdict_client.engine.providers.protocol import Decider, Decision, ModelQuestion, Option
from verdict_client.extras import require_extra
from verdict_client.records import Fault
from verdict_shared.errors import InvalidInput, TooLarge
from verdict_shared.rubric.judges import DecisionJudge

if TYPE_CHECKING:
    from verdict_client.engine.providers.local.model import LocalModel


DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
MAX_TOKENS = 32_000
MAX_UNKNOWN_SHARE = 0.25


def local_decider(judge: DecisionJudge, permissions: Permissions) -> Decider:
    require_extra("local", "the local provider", "huggingface_hub", "numpy", "onnxruntime", "tokenizers")
    if judge.base_url or judge.api_key_env or judge.options:
        raise InvalidInput(
            "the local provider runs in this process, and takes no baseUrl, apiKeyEnv or options; "
            "for a model behind a server, use provider: systemone",
            code="invalid_options",
        )
    model = judge.model or DEFAULT_MODEL
    return _LocalDecider(model, model_source(model, permissions))


def is_in_use() -> bool:
    """Whether this process has been asked for a local model."""
    return bool(_cache)


def learn(
    judge: DecisionJudge, kind: str, options: Sequence[Option], permissions: Permissions, stop: threading.Event
) -> None:
    """Does now what the question's first answer would wait for. Raises what that answer would have as its error."""
    if not isinstance(known := known_answers(kind, options), Fault):
        _loaded_model(model_source(judge.model or DEFAULT_MODEL, permissions)).learn(known, stop)


@dataclass(frozen=True, slots=True)
class _LocalDecider:
    model: str
    source: ModelSource
    max_questions: int | None = None

    def decide(self, questions: Sequence[ModelQuestion], inputs: JudgeInputs, call: RetryingCall) -> Decision:
        inputs.refuse_images("the local model reads only text")
        known = [known_answers(question.kind, question.options) for question in questions]
        if len(faults := tuple(each for each in known if isinstance(each, Fault))) == len(questions):
            return Decision(faults)

        model = _loaded_model(self.source)
        tokens = model.embedder.tokenize(inputs.text)
        _require_readable(len(tokens), inputs)
        if model.embedder.unknown_share(inputs.text, tokens) > MAX_UNKNOWN_SHARE:
            raise InvalidInput(
                f"{self.model} has no tokens for much of the inputs, and would judge only the rest; "
                "name a `model` that knows their language",
                code="unreadable_input",
            )
        call.calls += 1
        call.input_tokens += len(tokens)
        vector = model.embed(inputs.text, tokens, call.upcoming, call.stop)
        answers = (each if isinstance(each, Fault) else model.weigh(vector, each, call.stop) for each in known)
        return Decision(tuple(answers), model.identity)


def _require_readable(tokens: int, inputs: JudgeInputs) -> None:
    if not tokens:
        raise InvalidInput("the inputs hold no text for the local model to read", code="empty_input")
    if tokens > MAX_TOKENS:
        longest = max(inputs.exhibits, key=lambda exhibit: len(exhibit.text))
        raise TooLarge(
            f"the inputs come to {tokens:,} tokens, and the local model reads at most {MAX_TOKENS:,}; "
            f"shorten {longest.source}, or use the criterion's `inputs` to leave it out"
        )


class _CacheEntry:
    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.model: LocalModel | None = None
        self.failure: Hopeless | None = None


_cache: dict[ModelSource, _CacheEntry] = {}


def _loaded_model(source: ModelSource) -> "LocalModel":
    """Loads each model once in a process. Threads that waited for a load share its failure; later ones retry."""
    entry = _cache.get(source) or _cache.setdefault(source, _CacheEntry())
    earlier_failure = entry.failure
    with entry.lock:
        if entry.model is None:
            if entry.failure and entry.failure is not earlier_failure:
                raise Hopeless(entry.failure.message)
            try:
                entry.model = _load(source)
            except Hopeless as failure:
                entry.failure = failure
                raise
        return entry.model


def _load(source: ModelSource) -> "LocalModel":
    try:
        files = source.fetch()
    except OSError as error:
        raise Hopeless(f"could not read the local model: {error}") from None
    # ONNX Runtime reports its use to its makers, unless it finds this when it is imported.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    from verdict_client.engine.providers.local.model import LocalModel  # heavy

    try:
        return LocalModel(files)
    except Exception as error:  # ONNX Runtime's errors share no narrower base
        raise Hopeless(
            f"{files.identity} is not a sentence-embedding model that can run here: {str(error)[:300]}"
        ) from None


def _reset_after_fork() -> None:
    """A fork copies a session but not its threads. Freeing the copy would wait for them, so it is never freed."""
    for entry in _cache.values():
        if entry.model:
            import ctypes

            ctypes.pythonapi.Py_IncRef(ctypes.py_object(entry.model))
    _cache.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_reset_after_fork)
