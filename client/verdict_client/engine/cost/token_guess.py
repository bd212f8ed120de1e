"""Guesses the tokens of a request that has not been sent. No tokenizer is at hand, so it goes by length."""

from collections.abc import Iterable, Sequence

from verdict_client.engine.inputs.exhibits import JudgeInputs
from verdict_client.engine.judges.llm.prompt import prompt_for
from verdict_client.engine.questions import JudgeQuery
from verdict_shared.rubric.judges import DecisionJudge, Judge, LlmJudge

# Bytes and not characters, since a token holds fewer characters outside ASCII.
_BYTES_PER_TOKEN = 4
_PIXELS_PER_TOKEN = 750
_MOST_IMAGE_TOKENS = 1600
_FRAME_TOKENS = 10
_RATIONALE_TOKENS = 300
_DECISION_TOKENS = 10


class TokenGuesser:
    """For the queries of one plan. It remembers each question's length, since a question may hold many examples."""

    def __init__(self) -> None:
        self._questions: dict[str, float] = {}

    def input_tokens(self, queries: Sequence[JudgeQuery], inputs: JudgeInputs) -> float:
        """Of one request. `inputs` are those that its questions read."""
        judge, state = queries[0].slot.judge, _tokens_of_inputs(inputs)
        if not isinstance(judge, DecisionJudge | LlmJudge):
            return 0
        if judge.provider == "local":
            return state
        # A question that asks for evidence has the sentences as its options.
        repeats = sum(bool(each.question.criterion.evidence) for each in queries if isinstance(judge, DecisionJudge))
        return state * (1 + repeats) + sum(map(self._question_tokens, queries))

    def _question_tokens(self, query: JudgeQuery) -> float:
        if query.key not in self._questions:
            question, text = query.question, query.question.text_for(query.slot)
            if isinstance(query.slot.judge, LlmJudge):
                prompt = prompt_for(question, text, None, JudgeInputs(()))
                examples = [text for option in question.options for text in option.examples]
                texts = [prompt.system, str(prompt.schema), *examples]
            else:
                texts = [text]
                for option in question.options:
                    texts += [option.id, option.description or "", *option.examples]
            self._questions[query.key] = _FRAME_TOKENS + _tokens_of(texts)
        return self._questions[query.key]


def output_tokens(judge: Judge) -> float:
    """Of one answer."""
    if isinstance(judge, LlmJudge):
        return _RATIONALE_TOKENS
    return _DECISION_TOKENS if isinstance(judge, DecisionJudge) and judge.provider != "local" else 0


def _tokens_of_inputs(inputs: JudgeInputs) -> float:
    images = (each.image for each in inputs.exhibits if each.image)
    of_images = sum(min(image.width * image.height / _PIXELS_PER_TOKEN, _MOST_IMAGE_TOKENS) for image in images)
    return of_images + _tokens_of(each.text for each in inputs.exhibits)


def _tokens_of(texts: Iterable[str]) -> float:
    return sum(len(text.encode(errors="replace")) for text in texts) / _BYTES_PER_TOKEN
