"""Hashes what a judge is really sent, so that a stored answer is found wherever the same would be sent again.

An answer's key has two halves. The first covers the question, the model, its server and the sample's number. The second
covers the inputs that the question reads. Nothing else is in a key: no case id, position, version or policy.
"""

from collections import Counter
from typing import NamedTuple

import msgspec
from blake3 import blake3

from verdict_client.engine.cost.pricing import CalledJudge
from verdict_client.engine.inputs.exhibits import JudgeInputs
from verdict_client.engine.judges.llm import llm_model_name
from verdict_client.engine.judges.llm.prompt import offered_labels, prompt_for
from verdict_client.engine.judges.llm.vendors import VENDORS
from verdict_client.engine.plan import JudgingPlan
from verdict_client.engine.providers.lookup import decision_model_name, decision_server, is_built_in
from verdict_client.engine.questions import JudgeQuery
from verdict_shared.errors import VerdictError
from verdict_shared.rubric.judges import DecisionJudge, HttpBenchmark, LlmJudge

_NO_INPUTS = JudgeInputs(())


class InputView(NamedTuple):
    """What a judge sees of a case: the inputs with one of `names`, or all if there are none, and perhaps their tags."""

    names: tuple[str, ...]
    with_tags: bool
    for_a_model: bool

    def digest(self, inputs: JudgeInputs) -> str:
        """The second half of a key. Raises `InvalidInput` if no input has one of the names."""
        selected = inputs.select(self.names) if self.names else inputs
        exhibits = (selected.for_models if self.for_a_model else selected).exhibits
        return digest_of([(e.type, e.label, e.tags if self.with_tags else (), e.text, e.image) for e in exhibits])


class QuestionKey(NamedTuple):
    """`digest` is the first half of a key. `model` stands for the name that is asked for, at its server."""

    digest: str
    model: str
    view: InputView
    judge: CalledJudge


def question_keys(plan: JudgingPlan) -> dict[str, QuestionKey]:
    """One for each answer that takes a call, by that answer's key in `Answers`. It reads this machine's settings."""
    keys, samples = dict[str, QuestionKey](), Counter[str]()
    for query in (*plan.check_queries, *plan.criterion_queries):
        if isinstance(judge := query.slot.judge, CalledJudge):
            model = digest_of(_model_and_server(judge))
            sent = digest_of([model, judge.api_key_env, _question_sent(query, judge, plan.version.rubric.language)])
            # A rubric that sends the same twice wants two samples, whether by `samples` or by a panel.
            samples[sent] += 1
            keys[query.key] = QuestionKey(digest_of([sent, samples[sent]]), model, _view(query, judge), judge)
    return keys


def digest_of(value: object) -> str:
    return blake3(msgspec.msgpack.encode(value)).hexdigest(length=16)


def _model_and_server(judge: CalledJudge) -> tuple[str | None, ...]:
    if isinstance(judge, HttpBenchmark):
        return "http", judge.url
    if isinstance(judge, LlmJudge):
        return "llm", judge.provider, llm_model_name(judge), VENDORS[judge.provider].address.url_for(judge)
    try:
        return "decision", judge.provider, decision_model_name(judge), decision_server(judge)
    except VerdictError:  # a provider that this machine lacks, which asking it will report
        return "decision", judge.provider, judge.model


def _question_sent(query: JudgeQuery, judge: CalledJudge, language: str | None) -> object:
    question, text = query.question, query.question.text_for(query.slot)
    if isinstance(judge, HttpBenchmark):
        from verdict_client.engine.judges.http_benchmark import request_body  # heavy, and most rubrics name no endpoint

        return _in_any_order(judge.headers), request_body(_NO_INPUTS, question.criterion, question.scale)
    if isinstance(judge, LlmJudge):
        prompt = prompt_for(question, text, language, _NO_INPUTS)
        # The answer is stored as the value that its label stands for.
        return _in_any_order(judge.options), judge.effort, prompt, offered_labels(question)
    # A service is sent the criterion's id as the question's name. The language decides where sentences end.
    name = None if judge.provider == "local" else question.criterion.id
    field = question.criterion.evidence
    evidence = (field, language, question.evidence_prompt(query.slot)) if field else None
    # Only OpenRouter may give a score without probabilities, which is stored as a value on the scale.
    values = [float(level.value) for level in question.levels] if judge.provider == "openrouter" else None
    return _in_any_order(judge.options), name, question.kind, text, question.options, evidence, values


def _in_any_order(settings: object) -> bytes:
    return msgspec.json.encode(settings, order="sorted")


def _view(query: JudgeQuery, judge: CalledJudge) -> InputView:
    is_model = not isinstance(judge, HttpBenchmark)
    is_plugin = isinstance(judge, DecisionJudge) and not is_built_in(judge.provider)
    return InputView(query.question.criterion.inputs, with_tags=is_plugin or not is_model, for_a_model=is_model)
