"""What a card was copied from, the licence that binds it, and its forks."""

from pathlib import Path

import pytest

from tests.server import command
from tests.server.api_calls import at_once
from tests.server.hub.publishers import Publisher, as_parent, new_version
from tests.support.programs import ROOT
from verdict_client.authoring.templates import list_templates, template_rubric
from verdict_shared.rubric.frozen import freeze
from verdict_shared.rubric.reading import read_rubric

SHARE_ALIKE = "CC-BY-SA-4.0"


def test_an_exact_copy_names_the_first_card_and_keeps_its_licence(publishers):
    (ann, bob, cy), version = publishers(3), new_version()
    original = as_parent(ann.publish(version))

    refusal = bob.send(version, license="CC0-1.0").json()
    assert (refusal["status"], refusal["code"]) == (409, "license_must_stay")
    assert f"hub:{ann.handle}/reply" in refusal["detail"]
    assert "--license MIT" in refusal["detail"]
    assert bob.card()["code"] == "card_not_found"

    copy = bob.publish(version)
    assert copy["parent"] == bob.card()["parent"] == original
    assert bob.send(version).status_code == bob.send(version, parent=original).status_code == 200
    assert f"An exact copy of {ann.handle}/reply" in bob.page().text
    assert cy.publish(version, parent=as_parent(copy))["parent"] == original
    assert ann.publish(version, slug="again", license="CC0-1.0", parent=as_parent(copy))["parent"] is None


@pytest.mark.parametrize("claim", [{"license": "CC0-1.0"}, {"owner": "nobody"}, {"hub": "https://hub.example.com"}])
def test_a_stated_parent_does_not_free_an_exact_copy(ann, bob, claim):
    version = new_version()
    original = as_parent(ann.publish(version))
    assert bob.send(version, license="Apache-2.0", parent=original | claim).status_code == 409
    assert bob.publish(version, parent=original | claim)["parent"] == original


def test_of_simultaneous_publishers_one_is_the_original(publishers):
    everyone, version = publishers(4), new_version()
    done = at_once(4, lambda number: everyone[number].publish(version))
    [first] = [each for each in done if not each["parent"]]
    assert [each["parent"] for each in done if each is not first] == [as_parent(first)] * 3


def test_the_guard_refuses_a_parent_that_the_author_has_not_seen(ann, bob):
    version, guard = new_version(), {"asPreviewed": "true"}
    original = as_parent(ann.publish(version))
    assert bob.send(version, guard).json()["code"] == "parent_differs"
    assert bob.card()["code"] == "card_not_found"
    assert bob.send(version, guard, parent=original).status_code == 201


@pytest.mark.parametrize(
    ("license", "is_exact", "status"),
    [("CC0-1.0", True, 201), ("CC-BY-4.0", True, 409), ("CC-BY-4.0", False, 201), (SHARE_ALIKE, False, 409)],
)
def test_which_copies_may_take_another_licence(ann, bob, license, is_exact, status):
    version = new_version()
    parent = as_parent(ann.publish(version, license=license), "CC0-1.0")
    assert bob.send(version if is_exact else new_version(), parent=parent).status_code == status
    if status == 201:
        assert bob.card()["parent"]["license"] == license
        assert f"this is under MIT, but its parent {ann.handle}/reply is under {license}" in bob.page().text


def test_a_card_keeps_its_parent_when_the_file_no_longer_names_it(ann, bob):
    parent, first = as_parent(ann.publish(new_version(), license=SHARE_ALIKE), SHARE_ALIKE), new_version()
    fork = bob.publish(first, license=SHARE_ALIKE, parent=parent)
    for version, fields in [
        (new_version(), {}),
        (new_version(), {"parent": as_parent(fork, SHARE_ALIKE)}),
        (first, {"slug": "moved"}),
    ]:
        assert bob.send(version, **fields).status_code == 409
        assert bob.publish(version, license=SHARE_ALIKE, **fields)["parent"] == parent
    bob.withdraw(fork)
    assert bob.publish(first, license=SHARE_ALIKE)["parent"] == parent


def test_a_withdrawn_original_is_marked_shows_nothing_and_still_binds_its_copies(publishers):
    (ann, bob, cy), secret = publishers(3), new_version(description="zqxregretted")
    original = ann.publish(secret)
    fork = bob.publish(new_version(), parent=as_parent(original))
    comparison = f"reply/compare?from=parent&to={fork['versionId']}"
    assert "zqxregretted" in bob.page(comparison).text

    ann.withdraw(original)
    assert bob.card()["parentOnHub"]["withdrawnAt"]
    assert "Withdrawn" in bob.page().text_of("lineage")
    assert "compare?from=parent" not in bob.page().reply.text
    assert "zqxregretted" not in bob.page().reply.text + bob.page(comparison, 410).reply.text
    assert cy.send(secret, license="CC0-1.0").status_code == 409
    assert cy.publish(secret)["parent"] == as_parent(original)


def test_a_version_is_its_authors_again_once_the_operator_takes_down_a_stolen_one(sqlite_server, ann, bob):
    version = new_version()
    stolen, own = [each.publish(version, license=SHARE_ALIKE) for each in (bob, ann)]
    ann.publish(new_version(), license=SHARE_ALIKE)
    command.run(sqlite_server.database_url, "withdraw", stolen["id"])
    assert ann.publish(new_version(), license="MIT")["parent"] is None
    ann.withdraw(own)
    assert ann.publish(version, license="Apache-2.0")["parent"] is None


def test_an_author_is_no_copier_of_someone_who_brought_their_card_from_another_hub(ann, bob):
    version = new_version()
    elsewhere = {"owner": ann.handle, "slug": "reply", "versionId": version.id, "license": "MIT"}
    bob.publish(version, parent=elsewhere | {"hub": "https://hub.example.com"})
    assert "on https://hub.example.com" in bob.page().text_of("lineage")
    assert ann.publish(version, license="Apache-2.0")["parent"] is None


def test_a_parent_that_this_hub_never_had_is_not_linked(ann):
    parent = {"owner": "nobody", "slug": "reply", "versionId": new_version().id, "license": "MIT"}
    ann.publish(new_version(), parent=parent)
    assert "This hub has no such version" in ann.page().text_of("lineage")
    assert "hub/nobody" not in ann.page().reply.text


def test_what_comes_with_verdict_is_nobodys_original_and_nobodys_copy(own_server, ann):
    files = [file for folder in ("client", "examples") for file in (ROOT / folder).glob("**/rubrics/*.yaml")]
    starter = (ROOT / "client/verdict_client/authoring/starter/rubrics/reply.yaml").read_bytes()
    after_getting_started = starter.replace(b"passThreshold: 60", b"passThreshold: 90")
    ann.http.base_url = own_server.url
    first, second = (Publisher(own_server, ann.http) for _ in range(2))
    variants = [template_rubric(each.name).text.encode() for each in list_templates() if each.variant_of]
    for source in (*map(Path.read_bytes, files), *variants, after_getting_started):
        version = freeze(read_rubric(source))
        first.publish(version, license=SHARE_ALIKE)
        assert second.send(version).json().get("parent", "refused") is None, f"add {version.id} to BUILT_IN"
        assert "which comes with Verdict" in second.page().text_of("lineage")


def test_a_parent_lists_each_live_fork_once(publishers):
    (ann, bob), first = publishers(2), new_version()
    parent = as_parent(ann.publish(first))
    ann.publish(new_version(), parent=parent)
    bob.publish(new_version(), slug="edited", parent=parent)
    edited = bob.publish(new_version(), slug="edited", license="Apache-2.0", parent=parent)
    bob.withdraw(bob.publish(new_version(), slug="gone", parent=parent))
    invented = new_version()
    bob.publish(invented, slug="invented", parent=parent | {"versionId": invented.id})
    bob.publish(new_version(), slug="elsewhere", parent=parent | {"hub": "https://hub.example.com"})
    copy = bob.publish(first, slug="exact")

    assert [each["id"] for each in ann.card()["forks"]["items"]] == [copy["id"], edited["id"]]
    assert f"{bob.handle}/exact Exact copy" in ann.page().text_of("forks")
    assert "Based on" in ann.page().follow(f"{bob.handle}/edited").text


def test_many_forks_are_paged(ann, bob):
    parent = as_parent(ann.publish(new_version()))
    for number in range(12):
        bob.publish(new_version(), slug=f"fork-{number}", parent=parent)
    assert ann.page().text_of("forks").count(bob.handle) == 10
    assert ann.page().follow("Older forks").text_of("forks").count(bob.handle) == 2
    older = ann.card(forksCursor=ann.card()["forks"]["next"])["forks"]
    assert ([each["slug"] for each in older["items"]], older["next"]) == (["fork-1", "fork-0"], None)
