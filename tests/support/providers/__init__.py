"""Stand-ins for the decision services, on loopback. Each rejects what its service is known to reject.

with TypeSafe() as jev:
    environment |= jev.variables
    jev.answer = lambda state, key, question: [0.1, 0.9]  # in the options' order; a noul's is false, true
    jev.before = lambda request: (429, {}, {"Retry-After": "1"})  # or None, to go on as usual
"""

from tests.support.providers.cloudflare import Cloudflare
from tests.support.providers.inception import Inception
from tests.support.providers.openai import OpenAI
from tests.support.providers.openrouter import OpenRouter
from tests.support.providers.self_hosted import LlamaCpp, Ollama
from tests.support.providers.typesafe import TypeSafe

__all__ = ["Cloudflare", "Inception", "LlamaCpp", "Ollama", "OpenAI", "OpenRouter", "TypeSafe"]
