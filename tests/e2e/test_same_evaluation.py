"""One rubric and input give the same evaluation through the CLI, Python, REST and MCP."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from tests.mcp_server.agent import connected, http, stdio
from tests.support.serve import Serve
from verdict_client import evaluate

RUBRIC = """\
name: Support reply
criteria:
  - id: apology
    name: Apologises
    scale: {type: binary}
    judge: {type: benchmark, method: keywords, keywords: [sorry]}
  - id: clarity
    name: Is clear
    weight: 2
  - id: desk
    name: Which desk answered
    choices: {returns: Faulty goods, billing: Charges and refunds}
aggregation:
  passThreshold: 40
  gates: [{criterion: apology, min: 1}]
"""
TEXT = "Sorry about that, Zoë.\nI will refund the 12 € today."


def test_every_front_gives_the_same_evaluation(verdict, jev, tmp_path):
    (file := tmp_path / "reply.yaml").write_text(RUBRIC)
    verdict("version freeze reply.yaml")

    with ExitStack() as stack:
        with ThreadPoolExecutor() as pool:  # both are slow to start
            starting = pool.submit(stack.enter_context, connected(stdio(tmp_path)))
            serve = stack.enter_context(Serve(tmp_path))
            over_http = stack.enter_context(connected(http(serve)))
        over_stdio, rest = starting.result(), stack.enter_context(serve.caller())
        evaluations = {
            "cli": verdict.json("eval -r reply -i -", stdin=TEXT),
            "python": evaluate(file, TEXT).to_dict(),
            "rest": rest.evaluate("reply", TEXT),
            "mcp over stdio": over_stdio.call("run_rubric", rubric="reply", inputs=TEXT),
            "mcp over http": over_http.call("run_rubric", rubric="reply", inputs=TEXT),
        }

    assert len({each.pop("id") for each in evaluations.values()}) == len(evaluations)
    assert (evaluations["cli"]["status"], len(evaluations["cli"]["criteria"])) == ("completed", 3)
    assert evaluations == dict.fromkeys(evaluations, evaluations["cli"])
    assert [request.body for request in jev.requests] == [jev.requests[0].body] * len(evaluations)
