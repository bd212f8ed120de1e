"""Small flows, and rubrics for their stages."""

import json
from pathlib import Path

SUPPORT = """\
name: Support
entries: {inbound: guard, reply: check}
stages:
  guard: {rubric: rubrics/guard.json, routes: {allow: route, block: drop}}
  route: {rubric: rubrics/route.json, routes: {billing: agent, other: escalate}}
  check: {rubric: rubrics/check.json, routes: {send: deliver, hold: store}}
"""
NAMED = {
    "name": "Support",
    "env": "prod",
    "entries": {"inbound": "guard"},
    "stages": {
        "guard": {"rubric": "guard", "routes": {"allow": "route", "block": "drop"}},
        "route": {"rubric": "route", "routes": {"billing": "agent", "other": "escalate"}},
    },
}


def deciding(*outcomes, review=(), judge=None, **keys):
    """A rubric that asks a decision model to pick its outcome."""
    criterion = {"id": "pick", "name": "Which?", "choices": outcomes, "judge": judge or {"type": "decision"}}
    return {
        "name": " or ".join(outcomes),
        "criteria": [criterion],
        "outcomes": [{"key": key, "tone": "pass", "review": key in review} for key in outcomes],
        "rules": [{"when": [{"q": "pick", "op": "is", "value": key}], "then": key} for key in outcomes[1:]],
        "fallback": outcomes[0],
        **keys,
    }


def choose_by_input(model):
    """Has a stand-in pick the last option that the input mentions, else the first."""

    def answer(state, key, question):
        options = list(model.options_of(question))
        said = max((index for index, option in enumerate(options) if option in str(state)), default=0)
        return [float(index == said) for index in range(len(options))]

    model.answer = answer
    return model


def write(path, content):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(content if isinstance(content, str) else json.dumps(content))
    return str(path)


def write_support(folder="."):
    write(f"{folder}/rubrics/guard.json", deciding("allow", "block"))
    write(f"{folder}/rubrics/route.json", deciding("billing", "other"))
    write(f"{folder}/rubrics/check.json", deciding("send", "hold", review=["hold"]))
    return write(f"{folder}/support.yaml", SUPPORT)


def path_taken(run):
    """Of a run's JSON: each stage with its outcome, and then the lane."""
    return [*(f"{step['stage']}: {step['outcome']}" for step in run["path"]), run["lane"]]


def reviewed_flow(check="check.json", route="route.json", **keys):
    """`hold` must be reviewed, and then leads to a second stage."""
    stages = {
        "check": {"rubric": check, "routes": {"send": "deliver", "hold": "route"}},
        "route": {"rubric": route, "routes": {"billing": "accounts", "other": "general"}},
    }
    lanes = [{"key": key, "label": f"{key.title()} agent", "kind": "agent"} for key in ("accounts", "general")]
    return {"name": "Reviewed", "entries": {"in": "check"}, "stages": stages, "lanes": lanes, **keys}


def write_reviewed(**keys):
    write("check.json", deciding("send", "hold", review=["hold"]))
    write("route.json", deciding("billing", "other"))
    return write("reviewed.json", reviewed_flow(**keys))
