"""A service that decides whether a bot's reply may be sent. It has a reader key and no rubric file.

It reads one reply a line, and takes its server and key from VERDICT_SERVER and VERDICT_KEY.
"""

import sys

from verdict_client import Verdict

prod = Verdict().environment(
    project="support-bot",
    environment="prod",
    live=True,  # a promotion or a rollback arrives at once, and not at the next refresh
    on_error=lambda error: print(f"    service: {error}", file=sys.stderr),
)

for reply in sys.stdin:
    source = prod.rubric("reply").source
    result = prod.evaluate("reply", reply.strip())
    action = "send" if result.aggregate.passed else "hold"
    print(f"{action} (score {result.aggregate.score:g}, {result.version_id[:15]}, source: {source})", flush=True)
