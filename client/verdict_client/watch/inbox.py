"""The routes of the inbox and the rating form."""

from dataclasses import dataclass
from typing import Literal
from urllib.parse import quote, unquote

from litestar import Response, get, post
from litestar.background_tasks import BackgroundTask
from litestar.params import FromPath, FromQuery, URLEncodedBody
from litestar.response import Redirect

from verdict_client.flows.resuming import Resumer, resume, settle_after
from verdict_client.review import rating
from verdict_client.review.agreement import review_agreements
from verdict_client.review.own_ratings import load_own_ratings
from verdict_client.review.rating_forms import QuestionRef, RatingForm, load_image, rating_form_for
from verdict_client.store import evaluations, flow_waits
from verdict_client.store.database import Store
from verdict_client.store.rows import END
from verdict_client.watch.access import IsOwner, NeedsPassword
from verdict_client.watch.pages import PER_PAGE, CurrentPage, CurrentStore, PageContext, RowNumber
from verdict_client.watch.rater import RaterCookie, cookies_for
from verdict_client.watch.views.inbox import load_inbox, next_question
from verdict_client.watch.views.items import ItemLookup
from verdict_shared.errors import VerdictError
from verdict_shared.web.rendering import HEADERS, link
from verdict_shared.wire.problems import http_status

# The question that was rated last, as EVALUATION/CRITERION, so that the next page can offer to correct it.
LastRated = FromQuery[str | None]
# The page that a form was opened from, and returns to. With none, it leads on to the next question.
Origin = Literal["evaluation", "ratings"] | None


@dataclass
class RaterName:
    """`then` is the question to open next, as EVALUATION/CRITERION."""

    rater: str = ""
    then: str = ""
    back: Origin = None


@dataclass
class SubmittedRating:
    """`offer` is the chosen answer's index, or else `number` is a score. `ruled` indexes the outcome under review.

    `label_only` is as the form said, so that a rating which was meant to count never becomes a label unnoticed.
    """

    offer: int | None = None
    ruled: int | None = None
    label_only: bool = False
    number: str = ""
    comment: str = ""


@get("/inbox", sync_to_thread=True)
def inbox(
    context: CurrentPage,
    store: CurrentStore,
    rater_cookie: RaterCookie = "",
    after: RowNumber = 0,
    rated: LastRated = None,
    then: FromQuery[str] = "",
    back: FromQuery[Origin] = None,
) -> Response[str]:
    rater = unquote(rater_cookie)
    page = load_inbox(store, rater or None, PER_PAGE, after)
    last, reviews = _last_rated(store, rated, rater), review_agreements(store)
    return context.render(
        "inbox.html",
        rater=rater,
        inbox=page,
        items=ItemLookup(store),
        is_first=not after,
        last=last,
        reviews=reviews,
        then=then,
        back=back,
    )


@get("/inbox/ratings", sync_to_thread=True)
def own_ratings(
    context: CurrentPage,
    store: CurrentStore,
    rater_cookie: RaterCookie = "",
    before: RowNumber = END,
    rated: LastRated = None,
) -> Response[str]:
    if not (rater := unquote(rater_cookie)):
        return Redirect(link("/inbox", back="ratings"), status_code=303)
    page, last = load_own_ratings(store, rater, PER_PAGE, before), _last_rated(store, rated, rater)
    return context.render(
        "own_ratings.html", rater=rater, ratings=page, items=ItemLookup(store), is_first=before == END, last=last
    )


@post("/inbox")
async def set_rater(data: URLEncodedBody[RaterName]) -> Redirect:
    next_url = "/inbox/ratings" if data.back == "ratings" else "/inbox/next"
    if data.then:
        next_url = _question_url(QuestionRef.parse(data.then), back=data.back)
    return Redirect(next_url if data.rater.strip() else "/inbox", status_code=303, cookies=cookies_for(data.rater))


@get("/inbox/next", sync_to_thread=True)
def skip_to_next(store: CurrentStore, rater_cookie: RaterCookie = "", after: FromQuery[str | None] = None) -> Redirect:
    skipped = QuestionRef.parse(after) if after and rater_cookie else None
    return _redirect_to(next_question(store, unquote(rater_cookie), skipped) if rater_cookie else None)


@get("/inbox/{evaluation_id:str}", sync_to_thread=True)
def question(
    context: CurrentPage,
    store: CurrentStore,
    evaluation_id: FromPath[str],
    criterion: FromQuery[str],
    rater_cookie: RaterCookie = "",
    rated: LastRated = None,
    back: FromQuery[Origin] = None,
) -> Response[str]:
    if not (rater := unquote(rater_cookie)):
        return Redirect(link("/inbox", then=QuestionRef(evaluation_id, criterion), back=back), status_code=303)
    form, last = rating_form_for(store, evaluation_id, criterion, rater), _last_rated(store, rated, rater)
    comment = form.own_vote.comment if form.own_vote else None
    return _render_form(context, store, form, rater=rater, last=last, comment=comment or "", refusal=None, back=back)


@post("/inbox/{evaluation_id:str}", sync_to_thread=True)
def rate(
    context: CurrentPage,
    store: CurrentStore,
    evaluation_id: FromPath[str],
    criterion: FromQuery[str],
    data: URLEncodedBody[SubmittedRating],
    is_owner: IsOwner,
    rater_cookie: RaterCookie = "",
    back: FromQuery[Origin] = None,
) -> Response[str]:
    rater, comment = unquote(rater_cookie), data.comment.replace("\r\n", "\n").strip()
    form = rating_form_for(store, evaluation_id, criterion, rater)
    if not is_owner and _moves_a_flow_run(store, form.evaluation_id):
        raise NeedsPassword(
            "A flow run waits for this rating and may then ask a model, so it needs the password that "
            "`verdict watch` printed. Any user name will do."
        )
    try:
        label = data.number if data.offer is None else form.label_at(data.offer)
        shown = None if data.ruled is None else form.label_at(data.ruled)
        rating.rate(store, form.evaluation_id, criterion, label, rater, comment, shown, label_only=data.label_only)
    except VerdictError as refusal:  # shown on the form, so that the comment is not lost
        status = http_status(refusal)
        return _render_form(
            context, store, form, status, rater=rater, last=None, comment=comment, refusal=refusal, back=back
        )
    if back == "evaluation":
        address = f"/evaluations/{form.evaluation_id}#ratings"
    elif back == "ratings":
        address = link("/inbox/ratings", rated=form.ref)
    else:
        address = _question_url(next_question(store, rater, form.ref), rated=form.ref)
    return Redirect(address, status_code=303, background=_later_stages(store, form.evaluation_id))


def _moves_a_flow_run(store: Store, evaluation_id: str) -> bool:
    with store.connect() as connection:
        return flow_waits.run_waiting_for(connection, evaluation_id) is not None


def _later_stages(store: Store, evaluation_id: str) -> BackgroundTask | None:
    """Those of a flow run that waited for the rating. They are judged after the reply, so that no rater waits."""
    settled = settle_after(store, evaluation_id)
    return BackgroundTask(resume, store, settled.run.id, Resumer.here()) if settled and settled.held_up else None


@get("/inbox/{evaluation_id:str}/images/{number:int}", sync_to_thread=True)
def image(store: CurrentStore, evaluation_id: FromPath[str], number: FromPath[int]) -> Response[bytes]:
    content, media_type = load_image(store, evaluation_id, number)
    return Response(content, media_type=media_type, headers=HEADERS)


def _render_form(
    context: PageContext, store: Store, form: RatingForm, status: int = 200, **values: object
) -> Response[str]:
    stored, items = evaluations.load(store, form.evaluation_id), ItemLookup(store)
    case = items.places.find(stored)
    return context.render("rating_form.html", status, form=form, stored=stored, case=case, items=items, **values)


def _redirect_to(ref: QuestionRef | None) -> Redirect:
    return Redirect(_question_url(ref), status_code=303)


def _question_url(ref: QuestionRef | None, rated: QuestionRef | None = None, back: Origin = None) -> str:
    """The URL of a question's form or, with None, of the inbox."""
    path, criterion = (f"/inbox/{quote(ref.evaluation_id, safe='')}", ref.criterion) if ref else ("/inbox", None)
    return link(path, criterion=criterion, rated=rated, back=back)


def _last_rated(store: Store, rated: str | None, rater: str) -> RatingForm | None:
    return rating_form_for(store, *QuestionRef.parse(rated), rater) if rated else None


ROUTES = [inbox, own_ratings, set_rater, skip_to_next, question, rate, image]
