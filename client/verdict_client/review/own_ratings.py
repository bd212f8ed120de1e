"""Lists the ratings that one rater has given, so that they can correct any."""

import functools
from collections.abc import Iterator
from datetime import datetime

from verdict_client.engine.plan import judging_plan
from verdict_client.judging.given_ratings import given_ratings, questions_by_name
from verdict_client.records import Record, Sampling
from verdict_client.review.rating_forms import answer_name
from verdict_client.store import evaluations, versions
from verdict_client.store.database import Store
from verdict_client.store.rows import END


class OwnRating(Record, frozen=True, kw_only=True):
    """`number` is shared by the ratings of one evaluation, and is the `before` of the page that follows them."""

    number: int
    evaluation_id: str
    rubric: str
    subject: str
    run_id: str | None
    criterion: str
    answer: str
    comment: str | None
    sampling: Sampling
    at: datetime


def list_own_ratings(store: Store, rater: str, before: int = END) -> Iterator[OwnRating]:
    """Those of the evaluation that was rated last come first."""
    plan_of = functools.cache(lambda version_id: judging_plan(versions.require(store, version_id)))
    for number, stored in evaluations.rated(store, before):
        plan = plan_of(stored.evaluation.version_id)
        for name, vote, sampling in reversed(given_ratings(plan, stored)):
            if vote.is_by(rater):
                yield OwnRating(
                    number=number,
                    evaluation_id=stored.evaluation.id,
                    rubric=plan.version.rubric.name,
                    subject=stored.subject,
                    run_id=stored.run_id,
                    criterion=name,
                    answer=answer_name(questions_by_name(plan)[name], vote.label),
                    comment=vote.comment,
                    sampling=sampling,
                    at=vote.at,
                )
