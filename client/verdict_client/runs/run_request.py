"""What one run is to judge, and where its answers may come from."""

from typing import NamedTuple

from verdict_client.engine.permissions import Permissions
from verdict_client.engine.plan import JudgingPlan, judging_plan
from verdict_client.engine.preflight import models_asked, questions_hash, server_hash
from verdict_client.engine.slots import ModelChoice
from verdict_client.judging.evaluate import permissions_for
from verdict_client.project.references import ResolvedRubric
from verdict_client.records import Run, RunConditions
from verdict_client.runs.cases import CheckedCases


class RunRequest(NamedTuple):
    """`choice` replaces the decision judges' model. A run is one of three kinds:

    - An ordinary run takes the newest stored answer to each question.
    - A rerun takes none. Its `rerun_number` is 1, or its place in a series of them, as `--repeat` makes.
    - A run with a `seed` scores that finished run's own answers, whatever has been answered since, so that the two
      differ only by their rubrics. It fetches no page again. What the seed lacks, it gets as an ordinary run does.
    """

    resolved: ResolvedRubric
    cases: CheckedCases
    choice: ModelChoice | None
    rerun_number: int | None = None
    seed: Run | None = None

    @property
    def is_rerun(self) -> bool:
        return self.rerun_number is not None

    @property
    def plan(self) -> JudgingPlan:
        return judging_plan(self.resolved.version, self.choice)

    @property
    def permissions(self) -> Permissions:
        return permissions_for(self.resolved.origin)

    @property
    def conditions(self) -> RunConditions:
        plan = self.plan
        return RunConditions(
            version_id=plan.version.id,
            repointed_to=str(self.choice) if self.choice else None,
            models_asked=tuple(models_asked(plan)),
            server_hash=server_hash(plan),
            questions_hash=questions_hash(plan),
            inputs_hash=self.cases.inputs_hash,
            cases_hash=self.cases.cases_hash,
        )
