"""The `verdict` command. A command's module is imported only when it runs, which keeps `--help` quick.

A command is a thin front: it parses options, calls a feature's package, and prints the result through `output.py`.
To add one, write it in the module of its group, and list it in `_COMMANDS`.
"""

import importlib
import sys
from typing import Any

import click

# Under each heading, a command's name, where it is defined, and its line in `--help`.
_COMMANDS = {
    "Write rubrics": {
        "init": ("rubric:init_command", "Start a project with a working rubric."),
        "template": ("rubric:template_group", "List and show the rubrics that you can start from."),
        "swap": ("swap:swap_command", "Say whether an LLM call is really a decision."),
        "rubric": ("rubric:rubric_group", "Check, lint and import rubric files, and add examples."),
        "version": ("version:version_group", "Freeze rubric files into versions, and inspect those."),
        "fork": ("version:fork_command", "Copy a version to a new file, to edit."),
        "pull": ("version:pull_command", "Write an exact copy of a version to a file."),
    },
    "Judge": {
        "eval": ("eval:eval_command", "Judge one subject."),
        "compare": ("eval:compare_command", "Rank several subjects."),
        "lines": ("eval:lines_command", "Judge each line or sentence of a text."),
        "rank": ("decide:rank_command", "Order items by their relevance to a query."),
        "decide": ("decide:decide_command", "Put raw questions to a decision model."),
        "flow": ("flow:flow_group", "Check and run flows, which chain rubrics by their outcomes."),
        "run": ("run:run_command", "Judge every case in a file."),
        "check": ("check:check_command", "Measure how far the judges agree with labelled cases."),
        "study": ("study:study_group", "Study a category's ads, or page one of some keywords."),
        "runs": ("runs:runs_command", "List the runs on this machine."),
        "export": ("export:export_command", "Write every answer of a run."),
        "reaggregate": ("eval:reaggregate_command", "Score a past evaluation under a new policy."),
        "inbox": ("inbox:inbox_command", "Show what waits for people."),
        "rate": ("inbox:rate_command", "Rate a stored evaluation, or a case of a run."),
        "cases": ("case_export:cases_group", "Turn stored evaluations and their ratings into cases."),
        "prune": ("prune:prune_command", "Delete old evaluations and their inputs."),
    },
    "Weigh a change": {
        "diff": ("diff:diff_command", "Compare two versions, or two runs, case by case."),
        "rescore": ("run:rescore_command", "Score a run's answers against corrected labels."),
        "calibrate": ("calibrate:calibrate_command", "Measure whether a model's confidence can be trusted."),
        "report": ("report:report_command", "Send a run's numbers to the project."),
        "reports": ("report:reports_command", "List the numbers that the project holds."),
    },
    "Serve on this machine": {
        "watch": ("serve:watch_command", "Show evaluations, comparisons and the inbox in a browser, live."),
        "serve": ("serve:serve_group", "Judge for other programs, over a REST API."),
        "mcp": ("serve:mcp_command", "Judge for an agent, over the Model Context Protocol."),
    },
    "Ship": {
        "push": ("promote:push_command", "Freeze rubric files and upload them."),
        "promote": ("promote:promote_command", "Point an environment at new versions."),
        "rollout": ("rollout:rollout_group", "Try a version on live traffic, in shadow or for a share of callers."),
        "rollback": ("rollback:rollback_command", "Return an environment to what it ran before."),
        "status": ("status:status_command", "Compare files, the lock and every environment."),
        "fleet": ("fleet:fleet_command", "Show which services run what an environment points at."),
        "env": ("env:env_group", "Manage and protect environments, and read their history."),
        "requests": ("approvals:requests_command", "List the promotions that wait for approval."),
        "approve": ("approvals:approve_command", "Approve a promotion. The last approval applies it."),
        "reject": ("approvals:reject_command", "End a promotion that waits for approval."),
        "notify": ("notify:notify_group", "Send changes to Slack, or to a webhook."),
    },
    "Share": {
        "publish": ("publish:publish_command", "Publish a version on a hub, after a preview."),
        "withdraw": ("publish:withdraw_command", "Take a publication off its hub."),
        "hub": ("hub:hub_group", "Search a hub, and sign in to publish there."),
    },
    "Access": {
        "login": ("login:login_command", "Sign in to a server, with GitHub or with a key."),
        "logout": ("login:logout_command", "Forget the key saved for a server."),
        "whoami": ("login:whoami_command", "Show the key in use, and what it may do."),
        "console": ("login:console_command", "Open the server's console in a browser, signed in."),
        "project": ("org:project_group", "Manage projects."),
        "key": ("org:key_group", "Manage an org's keys."),
        "member": ("org:member_group", "Manage who may sign in to an org."),
        "audit": ("audit:audit_command", "Show every change in an org."),
        "trust": ("trust:trust_group", "Let GitHub Actions workflows in without a stored key."),
    },
}
_LOCATIONS = {name: location for commands in _COMMANDS.values() for name, (location, _) in commands.items()}


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_LOCATIONS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _LOCATIONS:
            return None
        module, attribute = _LOCATIONS[cmd_name].split(":")
        command: click.Command = getattr(importlib.import_module(f"{__name__}.{module}"), attribute)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for heading, commands in _COMMANDS.items():
            with formatter.section(heading):
                formatter.write_dl(
                    [(name.ljust(max(map(len, _LOCATIONS))), summary) for name, (_, summary) in commands.items()]
                )

    def invoke(self, ctx: click.Context) -> Any:
        from verdict_client.cli.output import exit_on_error
        from verdict_shared.terminal import use_utf8_in_pipes

        use_utf8_in_pipes(sys.stdout, sys.stderr)
        with exit_on_error():
            return super().invoke(ctx)


@click.group(
    "verdict", cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(package_name="verdict-rubrics", message="%(version)s")
def main() -> None:
    """Keep rubrics in git, promote them to environments, and judge with them on your own machine.

    \b
    Example:
      verdict init
      verdict eval -r rubrics/reply.yaml -i "text:Sorry about that. I will refund you today."
    """
