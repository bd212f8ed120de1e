"""OpenAI's Decisions."""

from tests.support.providers.stand_in import StandIn, image_bytes, need, only, tokens_in

LISTS = {"predicate": (), "choice": ("choices",), "score": ("levels",)}


class OpenAI(StandIn):
    PROVIDER = "openai"
    BASE_PATH = "/v1"
    MODEL = "gpt-6-luna"
    window = 922_000

    def rejection(self, cause, message):
        status = {"key": 401, "path": 404, "model": 404, "size": 413}.get(cause, 400)
        code = {"key": "invalid_api_key", "model": "model_not_found", "context": "context_length_exceeded"}.get(cause)
        return status, {"error": {"message": message, "type": "invalid_request_error", "param": None, "code": code}}

    def options_of(self, question):
        if question["type"] == "choice":
            return [choice["value"] for choice in question["choices"]]
        return list(range(len(question["levels"]))) if question["type"] == "score" else [False, True]

    def serve(self, request):
        body = request.body
        need(request.path == "/v1/decisions", "Not found", "path")
        need(body.get("model") == self.MODEL, "The model does not exist", "model")
        only(body, "model", "input", "questions", "prompt_cache_key", "prompt_cache_options", "safety_identifier")
        need(isinstance(body.get("input"), str | list), "input must be a string or a list")
        need(isinstance(body.get("questions"), list) and 1 <= len(body["questions"]) <= 400, "1 to 400 questions")
        for question in body["questions"]:
            self._check_question(question)
        request.images = [] if isinstance(body["input"], str) else list(self._images_in(body["input"]))
        tokens = tokens_in(body["input"]) + tokens_in(body["questions"])
        need(tokens <= self.window, "Your input is more than this model reads", "context")
        usage = {
            "input_tokens": tokens,
            "output_tokens": 0,
            "total_tokens": tokens,
            "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
            "output_tokens_details": {"reasoning_tokens": 0},
        }
        answers = [self._answer(body["input"], question) for question in body["questions"]]
        return {"model": self.model, "answers": [answer for answer in answers if answer], "usage": usage}

    def _check_question(self, question):
        need(question.get("type") in LISTS, "unknown question type")
        only(question, "type", "name", "instructions", *LISTS[question["type"]])
        need(question.get("instructions"), "instructions are required")
        for field, name, most in (("choices", "value", 255), ("levels", "label", 10)):
            if field in LISTS[question["type"]]:
                options = question.get(field, [])
                need(2 <= len({option.get(name) for option in options}) == len(options) <= most, f"wrong {field}")
                for option in options:
                    only(option, name, "description")
                    need(isinstance(option.get("description", ""), str), "a description must be a string")

    def _images_in(self, messages):
        for message in messages:
            only(message, "type", "role", "content")
            for part in message["content"]:
                need(part.get("type") in ("input_text", "input_image", "input_json"), "unknown part")
                if part["type"] == "input_image":
                    yield image_bytes(part["image_url"], ["png", "jpeg", "webp"], data_url=True)

    def _answer(self, state, question):
        given = self.answer(state, question.get("name"), question)
        if not isinstance(given, list | tuple):
            return given and {"name": question.get("name")} | given
        answer = {"type": question["type"], "name": question.get("name")}
        if question["type"] == "predicate":
            return answer | {"probability": given[1]}
        options = self.options_of(question)
        shares = [{"value": option, "probability": share} for option, share in zip(options, given, strict=True)]
        answer |= {"confidence": max(given), "probabilities": shares}
        if question["type"] == "choice":
            return answer | {"choice": options[given.index(max(given))]}
        for share, level in zip(shares, question["levels"], strict=True):
            share["label"] = level["label"]
        return answer | {"score": sum(index * share for index, share in enumerate(given))}
