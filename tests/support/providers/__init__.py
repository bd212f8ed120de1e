"""Stand-ins for the decision services, on loopback. Each rejects what its service is known to reject.

with TypeSafe() as jev:
    environment |= jev.variables
    jev.answer = lambda state, key, question: [0.1, 0.9]  # in the options' order; a noul's is false, true
    jev.before = lambda request: (429, {}, {"Retry-After": "1"})  # or None, to go on as usual
"""

from tests.support.providers.typesafe import TypeSafe

__all__ = ["TypeSafe"]
