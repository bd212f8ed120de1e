"""TypeSafe's Jev."""

import base64
import email
import json

from tests.support.providers.stand_in import need
from tests.support.providers.system_one import SystemOneStandIn


class TypeSafe(SystemOneStandIn):
    PROVIDER = "typesafe"
    MODEL = "jev-1.14.0"
    MODELS = ("jev-latest", "jev-preview", "jev-1.13.0", "jev-1.14.0")
    EXTRA_FIELDS = ("assets",)
    window = 32_000

    def rejection(self, cause, message):
        if cause == "invalid":
            return 422, {"detail": [{"loc": ["body"], "msg": message, "type": "value_error"}]}
        if cause == "context":
            return 400, {"detail": {"error_type": "max_tokens_exceeded"}}
        status = {"key": 401, "path": 404, "model": 400, "size": 413}[cause]
        return status, {"detail": {"error_type": "api_usage_error", "message": message}}

    def parse(self, request):
        """The vendor's SDK sends images as parts of a form. They are read as the inline assets that they stand for."""
        if request.headers.get_content_type() != "multipart/form-data":
            return super().parse(request)
        head = f"Content-Type: {request.headers['Content-Type']}\r\n\r\n".encode()
        form = email.message_from_bytes(head + request.content).get_payload()
        parts = {part.get_param("name", header="Content-Disposition"): part for part in form}
        body = json.loads(parts["request"].get_payload(decode=True))
        for asset in body["assets"].values():
            part = parts[asset.pop("part")]
            asset["format"] = part.get_content_subtype()
            asset["data_base64"] = base64.b64encode(part.get_payload(decode=True)).decode()
        return body

    def images_in(self, request):
        enabled = request.headers["TypeSafe-Danger-Zone-Images"] == "true"
        need(enabled or "assets" not in request.body, "images are not enabled")
        return super().images_in(request)
