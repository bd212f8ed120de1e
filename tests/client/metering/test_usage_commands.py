"""`verdict serve usage` and `verdict serve limit`."""

from pathlib import Path

import pytest

from tests.client.metering.samples import record_march
from verdict_client.store import store_at


@pytest.fixture
def keys(verdict):
    return record_march(store_at(".verdict"))


def test_usage_is_shown_for_each_day_key_and_tenant(verdict, keys):
    def rows(options):
        report = verdict.json(f"serve usage {options}")
        return [(row["day"], row["tenant"], row["keyName"], row["judgments"], row["cost"]) for row in report["rows"]]

    assert rows("--month 2025-03") == [
        ("2025-03-01", "acme", "helpdesk", 100, 0.1),
        ("2025-03-31", "acme", "helpdesk", 200, 0.2),
        ("2025-03-31", "acme", "search", 40, None),
        ("2025-03-31", "default", None, 5, 0.0),
    ]
    assert rows("--month 2025-03 --by tenant") == [(None, "acme", None, 340, None), (None, "default", None, 5, 0.0)]
    assert rows(f"--since 2025-03-02 --until 2025-04-01 --by key --key {keys['helpdesk'].id}") == [
        (None, "acme", "helpdesk", 207, 0.207)
    ]
    assert rows("--until 2025-03-30 --tenant default") == []
    shown = verdict("serve usage --month 2025-03").stdout
    assert "unknown" in next(line for line in shown.splitlines() if "search" in line)
    assert "at least $0.30" in next(line for line in shown.splitlines() if line.startswith("Total"))


def test_limits_are_set_listed_and_removed_each_on_its_own(verdict, keys):
    def limits(command):
        return [(each["keyName"], each["quota"], each["rate"]) for each in verdict.json(f"serve limit {command}")]

    verdict("serve limit set --tenant acme --quota 0")
    assert limits("set --tenant acme --rate 60") == [(None, 0, 60)]
    assert limits(f"set --key {keys['search'].id} --quota 5") == [(None, 0, 60), ("search", 5, None)]
    assert limits(f"list --key {keys['helpdesk'].id}") == [(None, 0, 60)]
    assert limits("remove --tenant acme --quota") == [(None, None, 60), ("search", 5, None)]
    assert limits("remove --tenant acme") == [("search", 5, None)]
    assert "search" in verdict("serve usage").stdout


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("usage --tenant acne", "acme"),
        ("usage --key vsk_secret", "Give a key's id"),
        ("usage --month 2025-13", "is not a month"),
        ("usage --month 2025-03 --since 2025-03-02", "not both"),
        ("usage --since 2025-03-02 --until 2025-03-01", "is after the last"),
        ("limit set --quota 5", "whose limit"),
        ("limit set --tenant acme", "--quota, --rate or both"),
        ("limit set --tenant acme --quota -1", "not in the range"),
        ("limit set --tenant default --key {key} --rate 1", "belongs to the tenant acme"),
    ],
)
def test_a_mistake_is_refused_and_changes_nothing(verdict, keys, command, message):
    assert message in verdict(f"serve {command.format(key=keys['search'].id)}", exit_code=2).stderr
    assert verdict.json("serve limit list") == []


def test_looking_makes_no_store(verdict):
    assert "Nothing was used" in verdict("serve usage").stdout
    assert not Path(".verdict").exists()
