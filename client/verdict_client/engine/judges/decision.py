"""Decision judges: many questions go in one request, and each answer's probabilities are checked.

A criterion with `evidence` adds a second question to the request, whose options are the sentences of that field.
"""

import itertools
import math
import re
import string
from collections.abc import Iterator, Sequence

import msgspec

from verdict_client.engine.calls.retrying import RetryingCall
from verdict_client.engine.inputs.exhibits import JudgeInputs
from verdict_client.engine.providers.protocol import BareAnswer, Decider, Distribution, ModelQuestion, Option
from verdict_client.engine.questions import JudgeQuery, Question
from verdict_client.engine.scoring.scales import renormalised, round_off_noise
from verdict_client.engine.text.sentences import MAX_SPLIT_CHARS, split_sentences
from verdict_client.records import Answer, Fault, Highlight, Model
from verdict_shared.errors import TooLarge
from verdict_shared.rubric.limits import MAX_OPTIONS

_PUNCTUATION = string.punctuation + " \t"

# Providers round each probability, some to two decimals.
_ROUNDING = 0.005
_NO_PROBABILITIES = "the model gave no probabilities"
_EVIDENCE_TOO_LONG = Answer(
    fault=Fault(code=TooLarge.code, message="with its sentences, the request was too long for the model")
)
_EVIDENCE_UNSUPPORTED = Answer(
    fault=Fault(
        code="not_supported", message="the local model does not read the question, so it cannot pick a sentence"
    )
)
_FIELD_TOO_LONG = "the field is over the limit"
_LASTING_EVIDENCE_ERRORS = (
    _FIELD_TOO_LONG,
    *(each.fault.message for each in (_EVIDENCE_TOO_LONG, _EVIDENCE_UNSUPPORTED) if each.fault),
)


def is_reusable(answer: Answer) -> bool:
    """False for a fault, and for an answer whose evidence had one that asking again might mend."""
    error = answer.evidence.error if answer.evidence else None
    return not answer.fault and (error is None or error.startswith(_LASTING_EVIDENCE_ERRORS))


def evidence_options(inputs: JudgeInputs, field: str, language: str | None) -> tuple[Option, ...] | None:
    """The field's sentences, or None if it is too long to split.

    If there are too many for one question, neighbours are joined so that none is lost.
    """
    text = "\n".join(exhibit.text for exhibit in inputs.exhibits if exhibit.label == field)
    if len(text) > MAX_SPLIT_CHARS:
        return None
    # Duplicates would split their probability, and punctuation alone, such as `---`, shows nothing.
    sentences = [each for each in dict.fromkeys(split_sentences(text, language)) if each.strip(_PUNCTUATION)]
    size = math.ceil(len(sentences) / MAX_OPTIONS) or 1
    passages = (" ".join(sentences[start : start + size]) for start in range(0, len(sentences), size))
    return tuple(Option(f"s{number}", passage) for number, passage in enumerate(passages, start=1))


def pick_evidence(field: str, options: Sequence[Option] | None, answer: Answer | None) -> Highlight | None:
    """The likeliest sentence. `answer` is None if there were too few sentences to ask about."""
    if options is None:
        return Highlight(field=field, error=f"{_FIELD_TOO_LONG} of {MAX_SPLIT_CHARS:,} characters")
    if answer is None:
        return Highlight(field=field, sentence=options[0].description, probability=1.0) if options else None
    if isinstance(answer.label, str):
        return Highlight(field=field, sentence=next(each.description for each in options if each.id == answer.label))
    if not answer.probabilities:
        return Highlight(field=field, error=answer.fault.message if answer.fault else None)
    shares = renormalised(answer.probabilities)
    best = shares.index(max(shares))
    return Highlight(field=field, sentence=options[best].description, probability=round_off_noise(shares[best]))


def split_into_requests(queries: Sequence[JudgeQuery], max_questions: int | None) -> Iterator[list[JudgeQuery]]:
    """As few requests as the provider allows. A question stays with its evidence question."""
    batch: list[JudgeQuery] = []
    size = 0
    for query in queries:
        questions = 2 if query.question.criterion.evidence else 1
        if batch and max_questions and size + questions > max_questions:
            yield batch
            batch, size = [], 0
        batch.append(query)
        size += questions
    yield batch


def judge_decisions(
    decider: Decider,
    provider: str,
    queries: Sequence[JudgeQuery],
    inputs: JudgeInputs,
    language: str | None,
    call: RetryingCall,
) -> list[Answer]:
    keyed = dict(zip(_question_keys(queries), queries, strict=True))
    questions = [
        ModelQuestion(key, query.question.kind, query.question.text_for(query.slot), query.question.options)
        for key, query in keyed.items()
    ]
    fields = {key: field for key, query in keyed.items() if (field := query.question.criterion.evidence)}
    offered = {field: evidence_options(inputs, field, language) for field in set(fields.values())}
    # No key of a question ends like these, since a criterion's id has no dot.
    evidence_questions = {
        key: ModelQuestion(
            f"{key[:80]}.{number}.evidence", "choice", query.question.evidence_prompt(query.slot), options
        )
        for number, (key, query) in enumerate(keyed.items(), start=1)
        if key in fields and len(options := offered[fields[key]] or ()) > 1
    }
    given = _ask_with_evidence(decider, provider, questions, list(evidence_questions.values()), inputs, call)
    answers = {key: _on_scale(keyed[key].question, answer) for key, answer in zip(keyed, given, strict=False)}
    chosen = dict(zip(evidence_questions, given[len(keyed) :], strict=True))
    for key, field in fields.items():
        highlight = pick_evidence(field, offered[field], chosen.get(key))
        answers[key] = msgspec.structs.replace(answers[key], evidence=highlight)
    return list(answers.values())


def _on_scale(question: Question, answer: Answer) -> Answer:
    """A score without probabilities is a position among the levels. Its value lies as far between its neighbours."""
    if not isinstance(position := answer.label, float):
        return answer
    low, high = (question.levels[index].value for index in (math.floor(position), math.ceil(position)))
    return msgspec.structs.replace(answer, label=low + (high - low) * (position % 1))


def _ask_with_evidence(
    decider: Decider,
    provider: str,
    questions: Sequence[ModelQuestion],
    evidence_questions: Sequence[ModelQuestion],
    inputs: JudgeInputs,
    call: RetryingCall,
) -> list[Answer]:
    if provider == "local":
        return ask_model(decider, provider, questions, inputs, call) + [_EVIDENCE_UNSUPPORTED] * len(evidence_questions)
    try:
        return ask_model(decider, provider, [*questions, *evidence_questions], inputs, call)
    except TooLarge:
        if not evidence_questions:
            raise
        # Each evidence question repeats its field, and the answers matter more.
        return ask_model(decider, provider, questions, inputs, call) + [_EVIDENCE_TOO_LONG] * len(evidence_questions)


def ask_model(
    decider: Decider, provider: str, questions: Sequence[ModelQuestion], inputs: JudgeInputs, call: RetryingCall
) -> list[Answer]:
    """One request. Each answer has checked probabilities, a fault, or the label of a `BareAnswer`."""
    decision = decider.decide(questions, inputs, call)
    model = Model(asked=f"{provider}:{decider.model}", answered=(decision.model or decider.model)[:200])
    if len(decision.answers) != len(questions):
        fault = _malformed(f"{model.asked} gave {len(decision.answers)} answers to {len(questions)} questions")
        return [Answer(fault=fault, model=model)] * len(questions)
    return [_answer(question, given, model) for question, given in zip(questions, decision.answers, strict=True)]


def _question_keys(queries: Sequence[JudgeQuery]) -> Iterator[str]:
    """Each criterion's or check's id, made unique and reduced to the characters that every provider accepts."""
    taken: set[str] = set()
    for query in queries:
        name = re.sub(r"[^A-Za-z0-9_.-]", "_", query.question.criterion.id)
        numbered = (f"{name[:90]}.{number}" for number in itertools.count(2))
        taken.add(key := next(key for key in itertools.chain([name], numbered) if key not in taken))
        yield key


def _answer(question: ModelQuestion, given: Distribution | BareAnswer | Fault, model: Model) -> Answer:
    if isinstance(given, Fault):
        return Answer(fault=given, model=model)
    if isinstance(given, BareAnswer):
        return Answer(label=given.label, provider_confidence=given.confidence, detail=_NO_PROBABILITIES, model=model)
    if problem := _problem_with(given.probabilities, len(question.options)):
        return Answer(fault=_malformed(f"{model.asked} gave {problem}"), model=model)
    confidence = given.confidence if given.confidence is not None and math.isfinite(given.confidence) else None
    return Answer(probabilities=tuple(map(float, given.probabilities)), provider_confidence=confidence, model=model)


def _problem_with(probabilities: Sequence[float], options: int) -> str | None:
    if len(probabilities) != options:
        return f"{len(probabilities)} probabilities for {options} answers"
    if not all(0 <= probability <= 1 for probability in probabilities):
        return "a probability outside 0 to 1"
    total = math.fsum(probabilities)
    if not total or round(abs(total - 1), 9) > _ROUNDING * options:
        return f"probabilities that add up to {total:g}"
    return None


def _malformed(message: str) -> Fault:
    return Fault(code="malformed_answer", message=message)
