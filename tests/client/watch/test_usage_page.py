"""The usage page."""

from datetime import date

from litestar.testing import TestClient
from playwright.sync_api import expect

from tests.client.metering.samples import record, record_march
from tests.support.pages import assert_accessible, assert_fits, assert_no_markup_from_users
from verdict_client.metering.limits import change_limit
from verdict_client.project.context import ProjectContext
from verdict_client.store import store_at
from verdict_client.store.keys import make_key
from verdict_client.watch.app import create_app


def test_it_shows_each_tenant_key_and_limit_and_follows_them(page, running_watch):
    store = store_at(running_watch[1])
    keys, marked_up = record_march(store), make_key(store, "acme", "<b id=x>" + "w" * 50)
    record(store, marked_up, date(2025, 3, 2), 1, 0.0)
    change_limit(store.of_tenant("acme"), marked_up.id, quota=1000, rate=60)

    page.goto("/usage?month=2025-03")
    expect(page.locator(".stats dd")).to_have_text(["346", "at least $0.30", "138,400", "6,920"])
    expect(page.get_by_role("row", name="search")).to_contain_text("unknown")
    assert_fits(page)
    assert_no_markup_from_users(page)
    assert_accessible(page)
    page.get_by_role("link", name="helpdesk").click()
    page.get_by_role("link", name="April").click()
    expect(page.locator(".stats dd").first).to_have_text("7")
    record(store, keys["helpdesk"], date(2025, 4, 2), 3, 0.0)
    expect(page.locator(".stats dd").first).to_have_text("10", timeout=60_000)

    page.goto("/usage")
    expect(page.locator(".limits")).to_contain_text("1,000 left")
    assert_fits(page)
    assert_no_markup_from_users(page)


def test_a_watch_of_one_tenant_shows_no_other(verdict):
    store = store_at(".verdict")
    own, other = make_key(store, "acme", "own-key"), make_key(store, "globex", "other-key")
    for key in (own, other):
        record(store, key, date(2025, 3, 1), 1, 0.0)
    with TestClient(create_app(ProjectContext(tenant="acme"), "pw"), "http://127.0.0.1") as client:
        assert client.get("/usage").status_code == 401
        client.auth = "", "pw"
        for query in ("", "&tenant=globex"):
            shown = client.get(f"/usage?month=2025-03{query}").text
            assert ("own-key" in shown, "other-key" in shown) == (True, False)
        assert client.get(f"/usage?key={other.id}").status_code == 400
        assert client.get("/usage?month=soon").status_code == 400
