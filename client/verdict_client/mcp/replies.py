"""A tool's result, or its error, as an agent gets it."""

import re
from collections.abc import Sequence

import msgspec
from mcp import types

from verdict_client.records import Record
from verdict_shared.errors import VerdictError

MAX_PROBLEMS = 20
MAX_LINE_CHARS = 1000

# The flags that shared messages name, and the arguments that stand for them here.
_ARGUMENTS = {
    "--input-column": "`inputColumn`",
    "--expect": "`labelColumns`",
    "--sheet": "`sheet`",
    "--encoding": "`encoding`",
    "--rerun": "`rerun`",
    "--max-calls": "`maxCalls`",
    "--max-cost": "`maxCost`",
}
_FLAG = re.compile("|".join(_ARGUMENTS))

_NO_REGISTRY = "Only the user can set that up. Rubrics in the lock, in files or given whole work without a registry."
# By error code. Messages are shared with the command line, so this puts the remedy in terms of the tools.
_NEXT_STEPS = {
    "invalid_arguments": "Correct the arguments to fit the tool's input schema, and call it again.",
    "rubric_not_found": "Call find_rubrics for what can be named, or give the whole rubric.",
    "version_not_found": "Call find_rubrics or read_history for the ids of versions.",
    "invalid_rubric": "Fix these, and confirm with validate_rubric. rubric_schema describes the format.",
    "invalid_cases_file": "Fix these cases and call again. Among inline cases, line N is the Nth. Nothing was judged.",
    "no_labels": "Give cases `expected`, by the criterion ids that read_rubric shows, or `human.passed`.",
    "no_cases": "Pass `cases`.",
    "run_not_found": "Use a runId from check_against_humans or diff, or give the rubric and its cases.",
    "budget_reached": "To spend more, repeat the call. It pays only for what is still missing.",
    "quota_exceeded": "Judge less, or tell the user. Only this server's operator can raise a quota.",
    "rate_exceeded": "Wait as long as it says, or judge less at once.",
    "unfinished_run": "Repeat the call that began it, which goes on from where it stopped.",
    "file_not_found": "A relative path starts from the folder that may be read, by default the project's.",
    "file_not_allowed": "Give the content in the call. Only the user can choose what is read, with --allow-files.",
    "input_not_allowed": "Give the content in the call. Only the user can widen what may be read.",
    "endpoint_not_allowed": "Remove the judge's own `url`, `baseUrl` or `apiKeyEnv`. Only the user can allow them.",
    "not_promoted": "Call read_environment for what it runs.",
    "environment_not_found": "Call list_environments for their names.",
    "registry_not_allowed": "Call find_rubrics for the rubrics that this key can use.",
    "no_server": _NO_REGISTRY,
    "no_project": _NO_REGISTRY,
    "not_signed_in": _NO_REGISTRY,
    "unreachable": "Try again later.",
    "environment_unavailable": "Give the whole rubric, or tell the user.",
    "missing_extra": "Ask the user to install it.",
    "server_fault": "Other arguments will not help. Tell the user.",
}


def success(result: Record, warnings: Sequence[str]) -> types.CallToolResult:
    """The text repeats the result, for text-only clients. Warnings follow, unless it has a field for them."""
    encoded = msgspec.json.encode(result)
    notes = [] if hasattr(result, "warnings") else [f"Warning: {warning}" for warning in warnings]
    return types.CallToolResult(
        content=[types.TextContent(text=text) for text in (encoded.decode(), *notes)],
        structured_content=msgspec.json.decode(encoded),
    )


def failure(error: VerdictError) -> types.CallToolResult:
    lines = [f"{error.code}: {error.message}", *(f"- {problem}" for problem in error.problems[:MAX_PROBLEMS])]
    if (more := len(error.problems) - MAX_PROBLEMS) > 0:
        lines.append(f"- and {more} more")
    if step := _NEXT_STEPS.get(error.code):
        lines.append(f"Next: {step}")
    text = "\n".join(line if len(line) <= MAX_LINE_CHARS else f"{line[:MAX_LINE_CHARS]}…" for line in lines)
    text = _FLAG.sub(lambda flag: _ARGUMENTS[flag[0]], text)
    return types.CallToolResult(content=[types.TextContent(text=text)], is_error=True)
