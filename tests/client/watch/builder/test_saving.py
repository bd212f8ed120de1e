"""Findings, trying, saving and freezing, and who may do so."""

import stat
from pathlib import Path

import pytest

from tests.client.watch.builder.tab import Tab
from tests.client.watch.reading import assert_says
from verdict_client.project.context import ProjectContext
from verdict_client.workspace.lock import LockEntry, read_lock, write_lock
from verdict_client.workspace.project import Workspace
from verdict_client.workspace.rubric_files import read_rubric_file

RUBRIC = """\
name: Reply
fields: [{ key: reply }]
criteria:
  - id: sorry
    name: Does `reply` apologise?
    scale: { type: binary }
    judge: { type: benchmark, method: keywords, keywords: [sorry] }
outcomes: [{ key: send, tone: pass }, { key: hold, tone: flag, review: true }]
rules: [{ when: [{ q: sorry, op: gte, value: 0.5 }], then: send }]
fallback: hold
"""


@pytest.fixture
def file(project):
    (path := project / "reply.yaml").write_text(RUBRIC)
    return path


@pytest.fixture
def tab(client, file):
    return Tab(client, file="reply.yaml")


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and ".verdict" not in path.parts}


def test_findings_stand_beside_what_they_concern(tab, file):
    assert "rule-never-fires" in tab.press("add:rules").part("notes:rules.1")
    tab.fill({"rules.0.when.0.value": "half"}).press("review")
    assert "Error: when 1, value: expected a number" in tab.part("notes:rules.0")
    assert "Mend the errors first" in tab.part("saving")
    assert file.read_text() == RUBRIC


def test_an_option_that_is_there_twice_is_an_error(tab):
    tab.fill({"criteria.0.kind": "choice"}).press("refit:criteria.0")
    assert "twice" in tab.fill({"criteria.0.choices.1.id": "option_1"}).press("check").part("notes:criteria.0")


def test_an_invalid_file_is_mended_in_the_forms(client, file):
    file.write_text(RUBRIC.replace("then: send", "then: sned"))
    tab = Tab(client, file="reply.yaml")
    assert "did you mean 'send'" in tab.part("notes:rules.0")
    tab.fill({"rules.0.then_ref": "@outcomes.0.key"}).save()
    assert file.read_text() == RUBRIC


def test_trying_uses_the_edits_and_stores_nothing(tab, project):
    before = files_in(project)
    assert "Type an input" in tab.press("try").part("trial")
    tab.fill({"fields.0.sample": "So sorry", "outcomes.0.label": "Off it goes"})
    assert "Off it goes" in tab.press("try").part("trial")
    assert "hold" in tab.fill({"fields.0.sample": "No"}).press("try").part("trial")
    assert files_in(project) == before
    assert not ProjectContext().store.exists()


def test_a_file_from_a_server_is_tried_with_no_more_trust(client, file, project, endpoint):
    url = f"http://127.0.0.1:{endpoint.server_address[1]}/score"
    file.write_text(RUBRIC.replace("method: keywords, keywords: [sorry]", f"method: http, url: '{url}'"))
    entry = LockEntry(version=read_rubric_file(file).version.id, origin="https://registry.example")
    write_lock(Workspace(project), {"reply.yaml": entry})
    tab = Tab(client, file="reply.yaml").fill({"name": "Mine", "fields.0.sample": "Hello"}).press("try")
    assert "VERDICT_ALLOW" in tab.text


def test_only_the_change_that_was_shown_is_written(tab, file):
    file.chmod(0o640)
    assert "- name: Reply + name: One" in tab.fill({"name": "One"}).press("review").part("saving")
    assert "+ name: Two" in tab.fill({"name": "Two"}).confirm().part("saving")
    assert file.read_text() == RUBRIC
    tab.confirm()
    assert (file.read_text(), stat.S_IMODE(file.stat().st_mode)) == (RUBRIC.replace("Reply", "Two"), 0o640)


def test_a_file_that_changed_meanwhile_is_kept_and_so_are_the_edits(tab, file, project):
    tab.fill({"name": "Mine"}).press("review")
    file.write_text(theirs := RUBRIC + "# theirs\n")
    assert "has changed since you opened it" in tab.confirm().part("saving")
    assert "ends in .yaml" in tab.fill({"file": "mine.json"}).press("review").part("saving")
    tab.fill({"file": "mine"}).save()
    assert (file.read_text(), (project / "mine.yaml").read_text()) == (theirs, RUBRIC.replace("Reply", "Mine"))


def test_freezing_locks_the_saved_file(tab, file, project):
    assert "Save the rubric first" in tab.fill({"name": "Mine"}).press("freeze").part("saving")
    assert "Frozen as" in tab.save().press("freeze").part("saving")
    assert read_lock(Workspace(project))["reply.yaml"].version == read_rubric_file(file).version.id


def test_only_rubric_files_inside_the_project_are_read_or_written(client, tab, project, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    (outside / "theirs.yaml").write_text(RUBRIC)
    Path("compose.yaml").write_text("services: {}\n")
    Path(".github").mkdir()
    for name, target in {"out": outside, "link.yaml": outside / "theirs.yaml", "shown": ".github"}.items():
        Path(name).symlink_to(target)
    for name, target in {
        "alias.yaml": "verdict.yaml",
        "loop.yaml": "loop.yaml",
        "gone.yaml": outside / "x.yaml",
    }.items():
        Path(name).symlink_to(target)
    before = files_in(tmp_path)
    names = ["../new.yaml", "a/../../outside/theirs.yaml", str(outside / "new.yaml"), "out/new.yaml", "link.yaml"]
    names += [".github/new.yaml", "shown/new.yaml", "verdict.yaml", "sub/Verdict.YAML", "verdict.lock", "alias.yaml"]
    names += ["loop.yaml", "gone.yaml", "run.py", "compose.yaml", "..\\new.yaml", "a\tb.yaml", "x" * 300 + ".yaml"]
    names += ["~/new.yaml"]
    for name in names:
        assert client.get("/builder/edit", params={"file": name}).status_code in (400, 403, 422), name
        refusal = tab.fill({"file": name}).press("review").part("saving")
        assert "cannot use" in refusal or "exists already" in refusal, name
    assert files_in(tmp_path) == before
    assert client.get("/builder").text.count("?file=") == 1


@pytest.mark.parametrize(
    "damage",
    [{"opened": "a"}, {"criteria.0.origin": "7"}, {"action": "remove:criteria.9"}, {"action": "add:judges"}],
)
def test_a_damaged_form_is_refused(client, tab, damage):
    reply = client.post("/builder/edit", data=tab.values | damage)
    assert (reply.is_client_error, "Open the rubric again" in reply.text) == (True, True)


def test_a_file_that_the_forms_cannot_show_says_why(client, file):
    file.write_text("name: N\ncriteria: { a: b }\n")
    assert "criteria is not a list" in client.get("/builder/edit?file=reply.yaml").text


def test_an_unknown_user_needs_the_password_for_the_project_only(client, tab):
    for auth in (None, ("anyone", "wrong"), ("sesame", "")):
        client.auth = auth
        for reply in (client.get("/builder"), client.post("/builder/edit", data=tab.values)):
            assert (reply.status_code, reply.headers["www-authenticate"]) == (401, 'Basic realm="verdict watch"')
            assert "sesame" not in reply.text
        assert client.get("/").status_code == 200


@pytest.mark.parametrize(
    "headers", [{"origin": "http://127.0.0.1:9"}, {"sec-fetch-site": "same-site"}, {"host": "shop.example"}]
)
def test_another_site_is_refused_even_with_the_password(client, tab, headers):
    assert client.post("/builder/edit", data=tab.values, headers=headers).status_code == 403
    assert client.get("/builder/edit?file=reply.yaml", headers=headers).status_code == 403


def test_outside_a_project_nothing_is_built(client, tab, project):
    (project / "verdict.yaml").unlink()
    assert_says(client.get("/builder"), "There is no project here")
    assert client.post("/builder/edit", data=tab.values).status_code == 404
    assert client.get("/").status_code == 200
