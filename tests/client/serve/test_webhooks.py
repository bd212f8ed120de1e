import pytest
from standardwebhooks import Webhook, WebhookVerificationError

from tests.client.serve.api import PEOPLE, RULES, on_both_stores
from tests.support.waiting import eventually


def owed(serve, caller):
    """Once it is 0, no more can come."""
    with serve.store.of_tenant(caller.key.tenant).connect() as connection:
        return connection.execute("SELECT count(*) FROM webhooks").fetchone()[0]


def test_it_carries_the_evaluation_and_only_the_tenants_secret_verifies_it(serve, caller, receiver):
    ended = caller.outcome(caller.queue(RULES, "Désolé, sorry", webhook=receiver.url))

    [event], [request] = receiver.events(1), receiver.requests
    assert (event["type"], event["data"]) == ("evaluation.completed", ended)
    with pytest.raises(WebhookVerificationError):
        Webhook(serve.new_key().webhook_secret).verify(request.body, dict(request.headers))


@on_both_stores
def test_it_waits_for_a_persons_rating_and_comes_again_only_if_that_is_corrected(serve, caller, receiver):
    waiting = caller.outcome(caller.queue(PEOPLE, "Sorry", webhook=receiver.url))
    later = caller.evaluate(RULES, "Sorry", webhook=receiver.url)
    assert [each["data"] for each in receiver.events(1)] == [later]

    rated = caller.rate(waiting["id"], "polite", "yes")
    assert receiver.events(2)[1]["data"] == rated

    caller.rate(waiting["id"], "polite", "yes")
    corrected = caller.rate(waiting["id"], "polite", "no")
    event = receiver.events(3)[2]
    assert (event["type"], event["data"], corrected["aggregate"]["passed"]) == (
        "evaluation.corrected",
        corrected,
        False,
    )
    assert len({each.headers["webhook-id"] for each in receiver.requests}) == len(receiver.requests) == 3
    assert owed(serve, caller) == 1  # the one that no person rated cannot change


def test_a_label_sends_none_and_changes_no_result(serve, caller, receiver):
    result = caller.evaluate(RULES, "Sorry", webhook=receiver.url)
    receiver.events(1)
    rating = {"criterion": result["criteria"][0]["id"], "label": 0, "rater": "bot", "labelSource": "ai_unreviewed"}
    assert caller.post(f"/v1/evaluations/{result['id']}/ratings", json=rating).json() == result
    later = caller.evaluate(RULES, "Sorry again", webhook=receiver.url)
    assert [each["data"] for each in receiver.events(2)] == [result, later]


def test_a_batch_has_one_when_its_last_subject_is_final(caller, receiver):
    batch = caller.outcome(caller.batch(PEOPLE, {"a": "a", "b": "b"}, queued=True, webhook=receiver.url))
    assert batch["status"] == "pending_human"
    for placing, label in zip(batch["ranking"], ("no", "yes"), strict=True):
        caller.rate(placing["evaluation"]["id"], "polite", label)

    [event] = receiver.events(1)
    assert (event["type"], event["data"]["status"]) == ("batch.completed", "completed")
    assert [(each["rank"], each["subject"]) for each in event["data"]["ranking"]] == [(1, "b"), (2, "a")]

    caller.rate(batch["ranking"][0]["evaluation"]["id"], "polite", "yes")
    event = receiver.events(2)[1]
    assert (event["type"], [each["rank"] for each in event["data"]["ranking"]]) == ("batch.corrected", [1, 1])


@pytest.mark.parametrize(("statuses", "sent"), [([500, 307, 429], 4), ([500, 410], 2)])
def test_it_is_sent_again_until_it_is_received_or_unwanted(serve, caller, receiver, outside, statuses, sent):
    receiver.statuses = list(statuses)
    caller.evaluate(RULES, "Sorry", webhook=receiver.url)
    eventually(lambda: not owed(serve, caller))

    assert len(receiver.events(sent)) == len(outside.requests) == sent  # so no redirect was followed
    assert len({(each.headers["webhook-id"], each.body) for each in receiver.requests}) == 1


def test_after_a_rotation_both_secrets_verify(serve, caller, receiver, verdict):
    new = verdict("serve secret --rotate --store", serve.place, "--tenant", caller.key.tenant).stdout.strip()
    caller.evaluate(RULES, "Sorry", webhook=receiver.url)

    [event], [request] = receiver.events(1), receiver.requests
    assert new != receiver.secret
    assert Webhook(new).verify(request.body, dict(request.headers)) == event
