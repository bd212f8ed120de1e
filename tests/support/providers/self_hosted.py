"""Two servers of open models, which differ in how they take images."""

from tests.support.providers.stand_in import image_bytes, need
from tests.support.providers.system_one import SystemOneStandIn


class Ollama(SystemOneStandIn):
    PROVIDER = "systemone"
    MODEL = "nimble"
    MODELS = (MODEL, "clef", "clef-flash")
    EXTRA_FIELDS = ("images",)
    MAX_QUESTIONS = 64
    MAX_OPTIONS = 26
    NEEDS_INSTRUCTIONS = True

    @property
    def variables(self):
        return super().variables | {"SYSTEMONE_DEFAULT_MODEL": self.MODEL, "SYSTEMONE_IMAGES": "base64"}

    def rejection(self, cause, message):
        return {"key": 401, "path": 404, "model": 404, "size": 413}.get(cause, 400), {"error": message}

    def check_question(self, key, question):
        super().check_question(key, question)
        criteria = question.get("criteria", [])
        descriptions = criteria.values() if isinstance(criteria, dict) else criteria
        need(all(isinstance(each, str) for each in descriptions), "descriptions must be strings")

    def images_in(self, request):
        need("images" in request.body or len(request.content) <= 64 * 2**10, "request body too large", "size")
        return [image_bytes(each, ["png", "jpeg", "webp"]) for each in request.body.get("images", [])]


class LlamaCpp(SystemOneStandIn):
    PROVIDER = "systemone"
    MODEL = "laya.gguf"
    EXTRA_FIELDS = ("images", "files")

    @property
    def variables(self):
        return super().variables | {"SYSTEMONE_IMAGES": "data-url"}

    def rejection(self, cause, message):
        status = {"key": 401, "path": 404, "size": 413}.get(cause, 400)
        return status, {"error": {"code": status, "message": message}}

    def images_in(self, request):
        return [image_bytes(url, ["png", "jpeg", "webp"], data_url=True) for url in request.body.get("images", [])]
