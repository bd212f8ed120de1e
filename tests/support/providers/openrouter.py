"""OpenRouter."""

from tests.support.providers.system_one import SystemOneStandIn


class OpenRouter(SystemOneStandIn):
    PROVIDER = "openrouter"
    BASE_PATH = "/api/v1"
    PATH = "/systemone"
    MODEL = "typesafe/jev-1.13-20260917"
    MODELS = ("jev-latest", "jev-1.13", "typesafe/jev-1.13", "inception/mercury-decide")
    EXTRA_FIELDS = ("assets", "provider", "session_id", "trace", "user")

    def rejection(self, cause, message):
        status = {"key": 401, "path": 404, "size": 413}.get(cause, 400)
        relayed = '{"detail":{"error_type":"max_tokens_exceeded"}}' if cause == "context" else message
        return status, {"error": {"code": status, "message": relayed, "metadata": {}}}
