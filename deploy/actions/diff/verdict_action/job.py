"""What the runner tells the action: its inputs, and the event that started the job."""

import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from verdict_action.outcome import CannotCompare


def given(name: str) -> str:
    """An input of action.yml."""
    return os.environ[f"INPUT_{name.upper().replace('-', '_')}"].strip()


def required(name: str) -> str:
    """The runner does not enforce `required: true`."""
    if not (value := given(name)):
        raise CannotCompare(f"The input `{name}` is required.")
    return value


def flag(name: str) -> bool:
    if (value := given(name).lower()) not in ("true", "false"):
        raise CannotCompare(f"The input `{name}` must be true or false.")
    return value == "true"


@dataclass(frozen=True)
class PullRequest:
    number: int
    base: str
    head: str


@dataclass(frozen=True)
class Job:
    server_url: str
    api_url: str
    graphql_url: str
    repository: str
    run_id: str
    pull_request: PullRequest | None
    workspace: Path
    folder: Path
    token: str = field(repr=False)

    @classmethod
    def current(cls) -> Self:
        pull = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes()).get("pull_request")
        workspace = Path(os.environ["GITHUB_WORKSPACE"]).resolve()
        return cls(
            server_url=os.environ["GITHUB_SERVER_URL"],
            api_url=os.environ["GITHUB_API_URL"],
            graphql_url=os.environ["GITHUB_GRAPHQL_URL"],
            repository=os.environ["GITHUB_REPOSITORY"],
            run_id=os.environ["GITHUB_RUN_ID"],
            pull_request=PullRequest(pull["number"], pull["base"]["sha"], pull["head"]["sha"]) if pull else None,
            workspace=workspace,
            folder=(workspace / given("working-directory")).resolve(),
            token=given("token"),
        )

    @property
    def run_url(self) -> str:
        return f"{self.server_url}/{self.repository}/actions/runs/{self.run_id}"

    @property
    def rubric(self) -> str:
        """The rubric's path in the workspace, the same however the inputs spell it."""
        return os.path.relpath(self.folder / given("rubric"), self.workspace)

    def variables_without_token(self) -> dict[str, str]:
        """For a child process. A rubric can name any variable as its key, and any endpoint to send it to."""
        return {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("INPUT_", "ACTIONS_"))
            and name not in ("GITHUB_TOKEN", "GH_TOKEN")
            and not (self.token and self.token in value)
        }
