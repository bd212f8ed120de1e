"""Lists the ratings that one rater has given, so that they can correct any."""

import functools
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from verdict_client.engine.plan import JudgingPlan, judging_plan
from verdict_client.judging.given_ratings import given_ratings, questions_by_name
from verdict_client.records import Record, Sampling, StoredEvaluation
from verdict_client.review.rating_forms import answer_name
from verdict_client.store import evaluations, versions
from verdict_client.store.database import Store
from verdict_client.store.rows import END

# How many rated evaluations one page reads, so that other people's ratings cannot make it slow.
MAX_READ = 2_000


class OwnRating(Record, frozen=True, kw_only=True):
    evaluation_id: str
    rubric: str
    criterion: str
    answer: str
    comment: str | None
    sampling: Sampling
    at: datetime


class RatingsPage(NamedTuple):
    """Ratings by evaluation. `older` is the `before` of the next page, which even an empty page may have."""

    items: list[list[OwnRating]]
    older: int | None


def load_own_ratings(store: Store, rater: str, limit: int, before: int = END) -> RatingsPage:
    """Those of up to `limit` evaluations. The one that was rated last comes first."""
    plan_of = functools.cache(lambda version_id: judging_plan(versions.require(store, version_id)))
    items: list[list[OwnRating]] = []
    for read, (number, stored) in enumerate(evaluations.rated(store, before)):
        own = list(_ratings_by(rater, plan_of(stored.evaluation.version_id), stored))
        if read == MAX_READ or (own and len(items) == limit):
            return RatingsPage(items, before)
        if own:
            items.append(own)
        before = number
    return RatingsPage(items, None)


def _ratings_by(rater: str, plan: JudgingPlan, stored: StoredEvaluation) -> Iterator[OwnRating]:
    for name, vote, sampling in reversed(given_ratings(plan, stored)):
        if vote.is_by(rater):
            yield OwnRating(
                evaluation_id=stored.evaluation.id,
                rubric=plan.version.rubric.name,
                criterion=name,
                answer=answer_name(questions_by_name(plan)[name], vote.label),
                comment=vote.comment,
                sampling=sampling,
                at=vote.at,
            )
