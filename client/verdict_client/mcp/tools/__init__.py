"""The tools. A function's docstring is what the agent reads about it."""

from verdict_client.mcp.tool import Tool
from verdict_client.mcp.tools import calibration, judging, registry, rubrics, swap

TOOLS = (
    Tool(rubrics.find_rubrics, "Find rubrics"),
    Tool(rubrics.read_rubric, "Read a rubric"),
    Tool(rubrics.validate_rubric, "Validate a rubric"),
    Tool(rubrics.rubric_schema, "Describe the rubric format"),
    Tool(judging.run_rubric, "Judge one subject", judges=True),
    Tool(judging.check_against_humans, "Check a rubric against labels", judges=True),
    Tool(judging.diff, "Compare two rubrics or runs", judges=True),
    Tool(swap.swap, "Ask whether an LLM call is a decision", judges=True),
    Tool(calibration.calibration_report, "Report on calibration"),
    Tool(registry.list_environments, "List environments"),
    Tool(registry.read_environment, "Read an environment"),
    Tool(registry.read_history, "Read history"),
)
