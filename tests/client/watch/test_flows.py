"""The picture of a flow, and its traffic."""

import json
import os
import random
import re
from itertools import combinations

from litestar.testing import TestClient
from playwright.sync_api import expect

from tests.client.flows.samples import SUPPORT, choose_by_input, deciding, write, write_reviewed, write_support
from tests.client.watch.reading import addresses, assert_says, main_text, next_page
from tests.client.watch.test_pages import MARKUP, assert_fits_a_phone, rows
from verdict_client import load_flow_run, run_flow
from verdict_client.flows.diagram import lay_out
from verdict_client.flows.records import LANES, FlowShape, StageShape
from verdict_client.flows.storage import Edge, EdgeTraffic
from verdict_client.project.context import ProjectContext
from verdict_client.store.schema import STEPS
from verdict_client.watch.app import create_app

INBOUND = "flow run support.yaml --entry inbound -i"


def test_a_flow_appears_with_its_traffic_and_an_edit_starts_a_new_count(page, verdict, jev):
    choose_by_input(jev)
    write_support()
    page.goto("/flows")
    expect(page.get_by_role("heading", name="No flow has run here")).to_be_visible()
    for text in ("block", "billing", "billing"):
        verdict(INBOUND, f"text:{text}")
    jev.before = lambda request: (401, {}, {})
    verdict(INBOUND, "text:billing", exit_code=1)
    expect(page.get_by_text("4 runs · 1 escalated for want of an outcome")).to_be_visible()
    drawn = page.locator(".flow .stage", has_text="guard").locator("text").all_text_contents()
    assert (drawn[:3], dict(zip(drawn[3::2], drawn[4::2], strict=True))) == (
        ["guard", "4", "rubrics/guard.json"],
        {"allow": "2", "block": "1", "no outcome": "1"},
    )
    page.get_by_text("Traffic as a table").click()
    assert rows(page.locator(".traffic"))[:6] == [
        *("inbound Entry guard 4", "reply Entry check 0"),
        *("guard allow route 2", "guard block drop 1", "guard No outcome escalate 1", "route billing agent 2"),
    ]

    jev.before = lambda request: None
    write("support.yaml", SUPPORT.replace("block: drop", "block: store"))
    verdict(INBOUND, "text:block")
    page.goto("/flows")
    page.get_by_role("link", name="Support").click()
    assert rows(page.locator(".traffic"))[2:4] == ["guard allow route 0", "guard block store 1"]
    page.get_by_role("link", name="3 stages, 4 runs").click()
    expect(page.get_by_text("has since run in another shape")).to_be_visible()
    assert_fits_a_phone(page)
    page.get_by_role("link", name="route").first.click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("billing or other")


def test_runs_show_their_item_if_it_was_kept_and_are_paged_by_lane(http, verdict, jev):
    choose_by_input(jev)
    write_support()
    store = os.environ["VERDICT_DATA_DIR"]
    run_flow("support.yaml", "billing, a secret", entry="inbound", store=store)
    for number in range(51):
        run_flow("support.yaml", f"block #{number}", entry="inbound", store=store, keep_inputs=True)
    verdict(INBOUND, f"text:billing {MARKUP}")

    flows = http.get("/flows")
    assert_says(flows, "All 53 agent 2", "drop 51", f"billing {MARKUP}", "block #50")
    to_agent = main_text(http.get(addresses(flows, "lane=agent")[0]))
    assert ("Its text was not kept" in to_agent, "secret" in to_agent, "#" in to_agent) == (True, False, False)
    first = http.get(addresses(flows, "lane=drop")[0])
    second = http.get(next_page(first))
    assert re.findall(r"#(\d+)", main_text(first) + main_text(second)) == [str(50 - number) for number in range(51)]
    assert ("not kept" in second.text, next_page(second)) == (False, None)
    assert "No run ended in deliver" in main_text(http.get(addresses(flows, "lane=deliver")[0]))
    assert http.get(first.url.path, params={"lane": "other"}).status_code == 400


def test_named_lanes_are_drawn_and_filter_the_runs(http, verdict, jev):
    choose_by_input(jev)
    write_support()
    lanes = f"lanes: [{{key: a&b, label: {json.dumps(MARKUP)}, kind: agent}}, {{key: rest, label: Rest, kind: agent}}]"
    write("support.yaml", SUPPORT.replace("billing: agent, other: escalate", "billing: a&b, other: rest") + lanes)
    for text in ("billing #1", "other #2", "other #3"):
        verdict(INBOUND, f"text:{text}")
    flows = http.get("/flows")
    assert_says(flows, f"All 3 {MARKUP} 1 Rest 2")
    assert flows.text.count('<g class="lane to-agent">') == 2
    assert re.findall(r"#(\d)", main_text(http.get(addresses(flows, "lane=rest")[0]))) == ["3", "2"]
    assert re.findall(r"#(\d)", main_text(http.get(addresses(flows, "lane=a%26b")[0]))) == ["1"]


def test_only_the_owners_review_on_its_page_takes_the_run_on(http, verdict, jev):
    choose_by_input(jev)
    store = os.environ["VERDICT_DATA_DIR"]
    run = run_flow(write_reviewed(), "hold, billing", store=store)
    with TestClient(create_app(ProjectContext(), "password"), base_url="http://127.0.0.1") as ada:
        ada.post("/inbox", data={"rater": "Ada"})
        form = f"/inbox/{run.path[0].evaluation.id}?criterion=outcome"
        refused = ada.post(form, data={"offer": 1})  # in process, nothing tells who connected
        assert (refused.status_code, refused.headers["www-authenticate"]) == (401, 'Basic realm="verdict watch"')
        assert (len(verdict.json("inbox")), len(jev.requests)) == (1, 1)
        ada.post(form, data={"offer": 1}, auth=("", "password"))
    assert load_flow_run(run.id, store=store).destination.key == "accounts"
    assert_says(http.get("/flows"), "Accounts agent 1", "check hold route billing", "went on after a rating")


def test_the_upgrade_finds_the_lane_of_each_earlier_run(verdict, jev, postgres):
    write("rubric.json", deciding(*LANES))
    stage = {"rubric": "rubric.json", "routes": {lane: lane for lane in LANES}}
    write("flow.json", {"name": '"lane":"agent","status"', "entries": {"in": "pick"}, "stages": {"pick": stage}})
    choose_by_input(jev)
    [fill_in] = [statement for statement in STEPS[2] if statement.startswith("UPDATE flow_runs")]
    for place in ("folder", postgres.new_database()):
        for lane in LANES:
            run_flow("flow.json", lane, store=place)
        store = ProjectContext(store=place).store
        with store.writing() as connection:
            connection.execute("UPDATE flow_runs SET lane = NULL")
            connection.execute(fill_in.format_map(store.column_types))
            assert tuple(lane for (lane,) in connection.execute("SELECT lane FROM flow_runs ORDER BY number")) == LANES


def test_names_stay_text_and_inside_their_boxes(page, verdict, jev):
    wide = "請求\u202e" * 30
    write("rubric.json", deciding(MARKUP, wide))
    stage = {"rubric": "rubric.json", "routes": {MARKUP: "agent", wide: "drop"}}
    write("flow.json", {"name": MARKUP, "entries": {"W" * 100: MARKUP}, "stages": {MARKUP: stage}})
    verdict("flow run flow.json -i text:hi")
    page.goto("/flows")
    expect(page.get_by_role("heading", level=2)).to_have_text(MARKUP)
    assert (page.locator("main img").count(), "\u202e" in page.content()) == (0, False)
    is_inside = "label => label.getBBox().width <= label.ownerSVGElement.width.baseVal.value"
    assert page.locator(".flow svg text").evaluate_all(f"labels => labels.every({is_inside})")
    assert_fits_a_phone(page)


def test_no_boxes_overlap_whatever_the_shape():
    dice = random.Random(8)
    for size in (1, 2, 3, 5, 8, 13, 40):
        names = [f"stage {number}" for number in range(size)]
        stages = {
            name: StageShape(rubric="r", routes={key: dice.choice([*names[number + 1 :], *LANES]) for key in "abc"})
            for number, name in enumerate(names)
        }
        shape = FlowShape(
            name="Any", environment=None, entries={key: dice.choice(names) for key in "xy"}, stages=stages
        )
        traffic = [EdgeTraffic(Edge("entry", key), first, 1) for key, first in shape.entries.items()]
        traffic += [EdgeTraffic(Edge("route", n, key), to, 1) for n in names for key, to in stages[n].routes.items()]
        picture = lay_out(shape, traffic)
        for box in picture.boxes:
            assert (box.y > 0, box.y + box.height < picture.height, box.x + box.width < picture.width) == (True,) * 3
            assert all(way_out.target.x > box.x + box.width for way_out in box.exits)
        for one, other in combinations(sorted(picture.boxes, key=lambda box: box.y), 2):
            assert one.x != other.x or one.y + one.height < other.y
