"""Inception's Mercury Decide."""

from tests.support.providers.stand_in import image_bytes, need
from tests.support.providers.system_one import SystemOneStandIn


class Inception(SystemOneStandIn):
    PROVIDER = "inception"
    PATH = "/v1/decisions"
    MODEL = "mercury-decide"
    MODELS = (MODEL,)
    MAX_BODY = 20 * 2**20

    def rejection(self, cause, message):
        status = {"key": 401, "path": 404, "model": 404, "size": 413, "context": 400}.get(cause, 422)
        code = {"model": "model_not_found", "size": "request_too_large"}.get(cause)
        return status, {"error": {"message": message, "code": code}}

    def images_in(self, request):
        state = request.body["state"]
        parts = [item for item in state if isinstance(item, dict) and item.get("type") == "image_url"]
        images = [image_bytes(part["image_url"]["url"], ["png", "jpeg", "webp"], data_url=True) for part in parts]
        need(len(images) <= 16 and all(len(image) <= 10 * 2**20 for image in images), "too many images")
        return images
