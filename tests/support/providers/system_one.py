"""The System One dialect, which every service but OpenAI speaks."""

import json

from tests.support.providers.stand_in import StandIn, image_bytes, need, only, tokens_in


class SystemOneStandIn(StandIn):
    PATH = "/v1/systemone"
    MODELS = None  # any
    EXTRA_FIELDS = ()
    MAX_QUESTIONS = None
    MAX_OPTIONS = 255
    NEEDS_INSTRUCTIONS = False
    window = 65_536

    def options_of(self, question):
        if question["type"] == "score":
            return [str(index) for index in range(len(question["criteria"]))]
        return ["false", "true"] if question["type"] == "noul" else list(question["criteria"])

    def serve(self, request):
        body = request.body
        self.check_address(request)
        only(body, "model", "state", "questions", *self.EXTRA_FIELDS)
        need(isinstance(body.get("state"), str | dict | list), "state must be a string, an object or an array")
        questions = body.get("questions")
        need(isinstance(questions, dict) and questions, "questions must not be empty")
        need(len(questions) <= (self.MAX_QUESTIONS or len(questions)), "too many questions")
        for key, question in questions.items():
            self.check_question(key, question)
        request.images = self.images_in(request)
        usage = {"input_tokens": self.read(body), "output_tokens": 0}
        answers = {key: self._answer(body["state"], key, question) for key, question in questions.items()}
        answers = {key: answer for key, answer in answers.items() if answer is not None}
        return {"model": self.model, "answers": answers, "usage": usage}

    def check_address(self, request):
        need(request.path == self.BASE_PATH + self.PATH, "Not found", "path")
        model = request.body.get("model")
        need(self.MODELS is None or model in self.MODELS, f"Unknown model: {model}", "model")

    def check_question(self, key, question):
        only(question, "type", "instructions", "criteria")
        need(question.get("instructions") or not self.NEEDS_INSTRUCTIONS, "instructions are required")
        kind, criteria = question.get("type"), question.get("criteria")
        if kind == "noul":
            only(criteria or {}, "true", "false")
            need(question.get("instructions") or any((criteria or {}).values()), "a noul needs a description")
        elif kind == "choice":
            need(isinstance(criteria, dict) and 2 <= len(criteria) <= self.MAX_OPTIONS, "wrong number of options")
        else:
            need(kind == "score", "unknown question type")
            need(isinstance(criteria, list) and 2 <= len(criteria) <= 10, "a score takes 2 to 10 levels")
            need(None not in criteria, "a level must not be null")

    def read(self, body):
        """The tokens that are billed."""
        tokens = tokens_in(body["state"]) + tokens_in(body["questions"])
        need(tokens <= self.window, "The input exceeds the context length", "context")
        return tokens

    def images_in(self, request):
        if (assets := request.body.get("assets")) is None:
            return []
        need(assets, "assets must not be empty")
        for reference, asset in assets.items():
            only(asset, "type", "format", "data_base64")
            need(asset.get("format") in ("png", "jpeg"), "format must be png or jpeg")
            need(reference in json.dumps([request.body["state"], request.body["questions"]]), "unused asset")
        return [image_bytes(asset["data_base64"], [asset["format"]]) for asset in assets.values()]

    def _answer(self, state, key, question):
        given = self.answer(state, key, question)
        if not isinstance(given, list | tuple):
            return given
        if question["type"] == "noul":
            return {"type": "noul", "noul": given[1]}
        probabilities = dict(zip(self.options_of(question), given, strict=True))
        answer = {"type": question["type"], "confidence": max(given), "probabilities": probabilities}
        if question["type"] == "choice":
            return answer | {"choice": max(probabilities, key=probabilities.get)}
        legend = dict(zip(probabilities, question["criteria"], strict=True))
        return answer | {"score": sum(index * share for index, share in enumerate(given)), "legend": legend}
