"""A queued text. One version judges all of its lines, and they are stored together."""

from concurrent.futures import ThreadPoolExecutor
from itertools import repeat

from verdict_client.engine.inputs.exhibits import JudgeInputs
from verdict_client.engine.inputs.reading import named_exhibit
from verdict_client.engine.plan import judging_plan
from verdict_client.judging.line_fields import LineFieldMapping, inputs_for_each_line
from verdict_client.judging.lines import NumberedLine, read_lines, to_judged_text
from verdict_client.judging.telemetry import emit_evaluation
from verdict_client.records import Record
from verdict_client.serve.queue import results
from verdict_client.serve.queue.job_attempt import Attempt, AttemptResult
from verdict_client.serve.queue.saved_answers import SavedAnswers
from verdict_shared.rubric.frozen import Version

_LINES_AT_ONCE = 8


class LinesArguments(Record, frozen=True, kw_only=True):
    text: str
    mapping: LineFieldMapping

    def read(self, version: Version) -> tuple[list[NumberedLine], list[JudgeInputs]]:
        return read_lines(version, named_exhibit("the text", self.text), self.mapping)


def attempt_lines(attempt: Attempt) -> AttemptResult:
    arguments, answers = attempt.arguments(LinesArguments), SavedAnswers(attempt)
    resolved, assignment = attempt.follow_rollout(lambda version: arguments.read(version)[1])
    lines, judge_inputs = arguments.read(resolved.version)
    attempt.dispatcher.calls_at_once = 1
    with attempt.dispatcher.meter.admitting(len(lines)), ThreadPoolExecutor(_LINES_AT_ONCE) as pool:
        judged = list(pool.map(answers.judge, map(str, range(len(lines))), repeat(resolved), judge_inputs))
    text = to_judged_text(lines, arguments.mapping.by, judged)

    def read_for_shadow(version: Version) -> list[JudgeInputs]:
        return inputs_for_each_line(judging_plan(version), [line.text for line in lines], arguments.mapping)

    def report() -> None:
        for each in judged:
            emit_evaluation(resolved, each.answers, each.evaluation)
        if assignment:
            assignment.record(judged, read_for_shadow)

    return AttemptResult(
        faults=[fault for each in judged for fault in each.answers.faults.values()],
        has_failed=text.result.errors > 0,
        has_advanced=answers.has_advanced,
        save_progress=answers.save_progress,
        save=lambda connection: results.save_lines(connection, attempt.job.id, text, attempt.tenant.store_options),
        report=report,
    )
