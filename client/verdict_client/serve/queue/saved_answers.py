"""Asks judges for a job of many parts, such as lines. Each answer is saved as it arrives, and bought once."""

import threading
import time
from collections.abc import Sequence

import msgspec

from verdict_client.engine.direct import QuestionGroup, ask_directly
from verdict_client.engine.dispatch import ask_judges, next_queries
from verdict_client.engine.inputs.exhibits import JudgeInputs
from verdict_client.engine.permissions import Permissions
from verdict_client.engine.plan import judging_plan
from verdict_client.engine.scoring.evaluation import score_answers
from verdict_client.judging.evaluate import JudgedSubject, permissions_for
from verdict_client.project.references import ResolvedRubric
from verdict_client.records import Answer, Answers, new_id
from verdict_client.records.usage import NO_USAGE, total_usage, with_usage
from verdict_client.serve.queue import jobs
from verdict_client.serve.queue.job_attempt import Attempt
from verdict_client.store.database import Connection
from verdict_client.store.rows import decode
from verdict_shared.rubric.judges import DecisionJudge

_REPLY = "reply/"


class SavedAnswers:
    """Safe across threads. It `has_advanced` once it has an answer that no earlier attempt had."""

    def __init__(self, attempt: Attempt) -> None:
        self.has_advanced = False
        self._attempt = attempt
        self._unsaved: dict[str, bytes] = {}
        self._saving = threading.Lock()
        replies = [decode(part, Answers) for name, part in attempt.parts.items() if name.startswith(_REPLY)]
        self._direct = {key: answer for reply in replies for key, answer in _without_faults(reply).items()}
        self._unreported = total_usage(reply.usage for reply in replies)
        self._replies = len(replies)

    def judge(self, part: str, resolved: ResolvedRubric, judge_inputs: JudgeInputs) -> JudgedSubject:
        """As `judge_subject`, but it emits no event. A `part` must have the same inputs in every attempt."""
        attempt, plan, start = self._attempt, judging_plan(resolved.version), time.perf_counter()
        name = f"{resolved.version.id}/{part}"
        earlier = answers = decode(saved, Answers) if (saved := attempt.parts.get(name)) else Answers()

        def on_reply(so_far: Answers) -> None:
            nonlocal answers
            answers = so_far
            self._save(name, so_far, is_advance=len(_without_faults(so_far)) > len(_without_faults(earlier)))

        def ask() -> None:
            nonlocal answers
            permissions = permissions_for(resolved.origin)
            answers = ask_judges(
                plan, judge_inputs, permissions, attempt.dispatcher, earlier=earlier, on_reply=on_reply
            )

        # What was answered whole stands, even if the rest of the job is given up.
        if (fault := attempt.fault_of(ask)) and (answers.faults or next_queries(plan, answers)):
            answers = msgspec.structs.replace(answers, rejection=fault)
        evaluation = score_answers(plan, answers, new_id("ev"))
        return JudgedSubject(resolved, judge_inputs, answers, evaluation, time.perf_counter() - start)

    def ask_directly(
        self, judge: DecisionJudge, permissions: Permissions, groups: Sequence[QuestionGroup], *, is_retry: bool = False
    ) -> Answers:
        """As the engine's. The usage of its first call includes that of earlier attempts."""
        by_seat = {key: self._direct[key] for questions, _ in groups for key in questions if key in self._direct}
        missing = [({key: each[key] for key in each if key not in by_seat}, state) for each, state in groups]
        missing = [(questions, state) for questions, state in missing if questions]

        def on_reply(reply: Answers) -> None:
            by_seat.update(reply.by_seat)
            self._unreported += reply.usage
            self._replies += 1
            self._save(f"{_REPLY}{self._replies}", reply, is_advance=bool(_without_faults(reply)))

        def ask() -> None:
            dispatcher = self._attempt.dispatcher
            asked = ask_directly(
                judge, permissions, missing, is_retry=is_retry, dispatcher=dispatcher, on_reply=on_reply
            )
            by_seat.update(asked.by_seat)

        if missing and (fault := self._attempt.fault_of(ask)):
            by_seat = {key: Answer(fault=fault) for questions, _ in missing for key in questions} | by_seat
        usage, self._unreported = self._unreported, NO_USAGE
        return with_usage(Answers(by_seat=by_seat), usage)

    def save_with_next_answer(self, name: str, part: object) -> None:
        with self._saving:
            self._unsaved[name] = msgspec.json.encode(part)

    def save_progress(self, connection: Connection) -> None:
        jobs.save_parts(connection, self._attempt.job.id, self._unsaved)

    def _save(self, name: str, answers: Answers, *, is_advance: bool) -> None:
        with self._saving:
            self.has_advanced |= is_advance
            self._unsaved[name] = msgspec.json.encode(answers)
            if self._attempt.try_to_save(self.save_progress):
                self._unsaved.clear()


def _without_faults(answers: Answers) -> dict[str, Answer]:
    return {key: answer for key, answer in answers.by_seat.items() if not answer.fault}
