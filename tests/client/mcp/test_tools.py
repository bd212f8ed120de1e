"""Every tool, on both transports."""

import json
import threading

import pytest
from jsonschema import Draft202012Validator

from tests.client.mcp.samples import TONE, asking_a_model, cases, keywords
from tests.support.team import files_under
from tests.support.waiting import eventually

JUDGING = {"run_rubric", "check_against_humans", "diff", "swap"}
REPLIES = cases("polite", {"sorry": "yes", "thanks": "yes", "go away": "no"})
ONE_CALL_OF_EACH = {
    "find_rubrics": {},
    "read_rubric": {"rubric": "reply", "environment": "staging"},
    "validate_rubric": {"rubric": TONE},
    "rubric_schema": {},
    "run_rubric": {"rubric": "reply", "inputs": "sorry"},
    "check_against_humans": {"rubric": "reply", "cases": REPLIES},
    "diff": {"base": "reply", "head": keywords("away"), "cases": REPLIES},
    "swap": {"prompt": "Is this spam?"},
    "calibration_report": {"rubric": "tone"},
    "list_environments": {},
    "read_environment": {"environment": "prod"},
    "read_history": {},
}


def test_every_tool_and_parameter_is_described(owner, operator):
    tools = owner.tools()
    assert operator.tools() == tools
    assert tools.keys() == ONE_CALL_OF_EACH.keys()
    for tool in tools.values():
        assert tool.title
        assert tool.description
        assert [name for name, schema in tool.input_schema["properties"].items() if not schema.get("description")] == []
        Draft202012Validator(tool.input_schema).validate(ONE_CALL_OF_EACH[tool.name])


def test_only_the_tools_that_judge_claim_to_do_more_than_read(owner):
    for name, tool in owner.tools().items():
        hints = tool.annotations
        assert (hints.read_only_hint, hints.open_world_hint) == (name not in JUDGING, name in JUDGING)
        assert hints.destructive_hint is False


def test_no_tool_writes_to_the_registry_or_to_the_project(agent, project):
    def state():
        files = {path: content for path, content in files_under(project.folder).items() if path.suffix != ".log"}
        return agent.call("read_history"), files

    before = state()
    project.registry.requests.clear()
    for tool in agent.tools():
        agent.call(tool, **ONE_CALL_OF_EACH[tool])
    assert {request.method for request in project.registry.requests} == {"GET"}
    assert state() == before


def test_a_name_means_what_the_followed_environment_runs_and_then_the_lock(agent, project):
    found = {each["rubric"]: each for each in agent.call("find_rubrics")["rubrics"]}
    assert (found["reply"]["source"], found["reply"]["versionId"]) == ("environment", project.prod_version)
    assert found["tone"]["source"] == "lock"
    assert [each["rubric"] for each in agent.call("find_rubrics", query="CUSTOMER kind")["rubrics"]] == ["tone"]


def test_a_rubric_that_was_read_can_be_given_back(agent, project):
    read = agent.call("read_rubric", rubric="reply", environment="staging")
    assert read["versionId"] == project.staging_version
    assert agent.call("validate_rubric", rubric=read["rubric"])["versionId"] == project.staging_version
    Draft202012Validator(agent.call("rubric_schema")["schema"]).validate(read["rubric"])


def test_reading_a_rubric_says_what_keeps_it_from_running(agent):
    assert agent.call("read_rubric", rubric="tone")["obstacles"] == []
    [obstacle] = agent.call("read_rubric", rubric=asking_a_model(provider="openrouter"))["obstacles"]
    assert "OPENROUTER_API_KEY" in obstacle


def test_validation_lists_every_problem_with_its_line(agent):
    found = agent.call("validate_rubric", rubric=TONE.replace("scale:", "scael:").replace("50", "high"))
    assert (found["valid"], found["versionId"]) == (False, None)
    assert [problem["line"] for problem in found["problems"]] == [6, 7]


@pytest.mark.parametrize("rubric", ["tone", TONE], ids=["name", "text"])
def test_a_subject_is_judged_and_kept(agent, project, model, rubric):
    evaluation = agent.call("run_rubric", rubric=rubric, inputs=["So sorry.", {"type": "json", "data": {"order": 7}}])
    assert (evaluation["status"], evaluation["aggregate"]["passed"]) == ("completed", True)
    assert len(model.requests) == 1
    with project.serve.caller(project.serve.new_key("default")) as rest:
        assert rest.read(f"/v1/evaluations/{evaluation['id']}") == evaluation


def test_a_judge_that_cannot_answer_is_no_pass(agent, model):
    model.before = lambda request: (401, {"detail": "Invalid API key"}, {})
    evaluation = agent.call("run_rubric", rubric="tone", inputs="So sorry.")
    assert evaluation["status"] == "failed"
    assert not evaluation["aggregate"]["passed"]
    assert "401" in evaluation["error"]


@pytest.mark.parametrize(
    "given",
    [
        {"cases": REPLIES},
        {"cases": json.dumps(REPLIES)},
        {
            "cases": [
                {"id": text, "out": {"reply": text}, "polite": label, "split": "test"}
                for text, label in {"sorry": "Y", "thanks": "Y", "go away": "N"}.items()
            ],
            "inputColumn": "out.reply",
            "split": "Test",
            "encoding": "utf-16-le",  # is for a path only
        },
        {"cases": "id,text,polite\nsorry,sorry,yes\nthanks,thanks,yes\ngo away,go away,no\n"},
        {
            "cases": "id;reply;ok\nsorry;sorry;yes\nthanks;thanks;yes\ngo away;go away;no\n",
            "inputColumn": "reply",
            "labelColumns": {"polite": "ok"},
        },
    ],
    ids=["list", "json", "flat", "csv", "columns"],
)
def test_a_check_gives_the_agreement_and_each_disagreement(agent, given):
    report = agent.call("check_against_humans", rubric="reply", **given)
    assert (report["answers"]["agreed"], report["answers"]["labelled"]) == (2, 3)
    [found] = report["disagreements"]
    assert found.items() >= {"case": "thanks", "text": "thanks", "labelled": "yes", "judged": "no"}.items()
    assert report["more"] is None


@pytest.mark.parametrize(
    ("minimums", "met"), [({}, None), ({"minAgreement": 0.6, "minCoverage": 1}, True), ({"minAgreement": 0.7}, False)]
)
def test_a_check_says_whether_its_minimums_are_met(agent, minimums, met):
    report = agent.call("check_against_humans", rubric="reply", cases=REPLIES, **minimums)
    assert (report["meetsMinimums"], len(report["unmet"])) == (met, met is False)


def test_a_check_judges_afresh_but_its_later_pages_cost_nothing(agent, model):
    given = {"rubric": asking_a_model(), "cases": cases("kind", {f"no {n}": "yes" for n in range(3)}), "pageSize": 2}
    first = agent.call("check_against_humans", **given)
    assert first["more"] == {"offset": 2, "remaining": {"disagreements": 1}}
    second = agent.call("check_against_humans", **given, offset=2)
    assert [each["case"] for each in first["disagreements"] + second["disagreements"]] == ["no 0", "no 1", "no 2"]
    assert (second["runId"], second["more"], len(model.requests)) == (first["runId"], None, 3)

    assert agent.call("check_against_humans", **given)["runId"] != first["runId"]
    assert len(model.requests) == 6


def test_long_items_make_a_page_shorter(owner):
    wide = keywords("sorry")
    wide["criteria"] = [wide["criteria"][0] | {"id": f"polite_{number}"} for number in range(20)]
    unlabelled = [{"inputs": [f"sorry {number}"]} for number in range(15)]
    head = json.loads(json.dumps(wide).replace('"sorry"', '"thanks"'))
    page = owner.call("diff", base=wide, head=head, cases=unlabelled, pageSize=200)
    assert len(json.dumps(page, separators=(",", ":"))) < 45_000
    assert page["more"]["offset"] == len(page["cases"]) == 15 - page["more"]["remaining"]["cases"]


def test_calibration_reads_what_a_check_stored(agent, model):
    rubric, labels = asking_a_model(), {"sorry 1": "yes", "sorry 2": "yes", "sorry 3": "yes", "hello": "yes"}
    assert agent.call("calibration_report", rubric=rubric)["subjects"] == 0
    agent.call("check_against_humans", rubric=rubric, cases=cases("kind", labels))

    report = agent.call("calibration_report", rubric=rubric, buckets=2, target=0.7)
    assert (report["subjects"], report["target"], len(report["buckets"])) == (4, 0.7, 2)
    assert report["suggestion"] is not None
    assert agent.call("calibration_report", rubric=rubric, limit=2)["subjects"] == 2
    assert len(model.requests) == 4


def test_a_diff_of_two_environments_puts_regressions_first(agent, project):
    sides = {"base": "reply", "baseEnvironment": "staging", "head": "reply", "headEnvironment": "prod"}
    found = agent.call("diff", **sides, cases=REPLIES)
    assert (found["base"]["versionId"], found["head"]["versionId"]) == (project.staging_version, project.prod_version)
    assert (found["kind"], found["conclusion"]) == ("rubric_change", "inconclusive")
    assert [(each["case"], each["answers"][0]["change"]) for each in found["cases"]] == [
        ("thanks", "regressed"),
        ("sorry", "fixed"),
    ]


def test_two_runs_are_compared_without_their_cases(agent):
    base, head = (agent.call("check_against_humans", rubric=keywords(word), cases=REPLIES) for word in ("s", "sorry"))
    found = agent.call("diff", base=base["runId"], head=head["runId"])
    assert (found["base"]["runId"], found["head"]["runId"], found["calls"]) == (base["runId"], head["runId"], 0)


def test_environments_show_what_they_run_and_what_protects_them(agent, project):
    listed = {each["name"]: each for each in agent.call("list_environments")["environments"]}
    assert (listed["staging"]["policy"], listed["prod"]["policy"]["after"]) == (None, "staging")
    running = agent.call("read_environment", environment="prod")["rubrics"]
    assert running == [{"name": "reply", "versionId": project.prod_version}]


def test_history_is_paged_and_filtered(agent, project):
    whole = agent.call("read_history")
    first = agent.call("read_history", pageSize=1)
    rest = agent.call("read_history", offset=first["more"]["offset"])
    assert (first["events"] + rest["events"], rest["more"]) == (whole["events"], None)
    [promotion] = agent.call("read_history", environment="staging", name="reply")["events"]
    assert agent.call("read_rubric", rubric=promotion["toVersionId"])["versionId"] == project.staging_version


def test_a_long_call_reports_progress_and_loses_no_answer_when_cancelled(agent, model):
    given = {"rubric": asking_a_model(), "cases": cases("kind", {f"sorry {number}": "yes" for number in range(20)})}
    released, totals = threading.Event(), []

    async def on_progress(done, total, message):
        totals.append(total)

    def hold(request):
        released.wait(60)

    model.before = hold
    call = agent.start("check_against_humans", on_progress, **given)
    try:
        assert eventually(lambda: model.requests and totals) == [20]
        assert agent.call("find_rubrics")["rubrics"], "a tool that only reads waits for none that judges"
        call.cancel()
    finally:
        released.set()

    eventually(lambda: not agent.start("check_against_humans", **given, rerun=False).result().is_error)
    assert len(model.requests) == 20


def test_a_check_that_may_reuse_answers_pays_only_for_an_added_case(agent, model):
    rubric, labelled = asking_a_model(), cases("kind", {f"sorry {number}": "yes" for number in range(4)})
    agent.call("check_against_humans", rubric=rubric, cases=labelled[1:])
    found = agent.call("check_against_humans", rubric=rubric, cases=labelled, rerun=False)
    assert (found["reusedAnswers"], found["newCalls"], len(model.requests)) == (3, 1, 4)
