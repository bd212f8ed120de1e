"""Admitting and counting, on both kinds of store, with a clock that the test moves."""

from datetime import UTC, date, datetime, timedelta

import pytest

from verdict_client.metering import reservations
from verdict_client.metering.admission import RESERVED_WAIT_SECONDS, LimitReached, admit_jobs
from verdict_client.metering.limits import change_limit
from verdict_client.metering.meter import RequestMeter, meter_of_job
from verdict_client.metering.report import Payers, usage_report
from verdict_client.records import Usage
from verdict_client.store import schema, store_at
from verdict_shared.errors import StorageError


class Tenant:
    def __init__(self, store):
        self.store, self.now = store, datetime(2031, 12, 31, 23, 0, tzinfo=UTC)

    def wait(self, seconds):
        self.now += timedelta(seconds=seconds)

    def meter(self, key=None):
        return RequestMeter(self.store, key, lambda: self.now)

    def judge(self, wanted, key=None, *, begun=None, made=None):
        with (meter := self.meter(key)).admitting(wanted):
            meter.begin(begun := wanted if begun is None else begun)
            meter.count(begun if made is None else made)

    def refusal(self, wanted, key=None):
        with pytest.raises(LimitReached) as raised:
            self.judge(wanted, key)
        return raised.value.code, raised.value.retry_after

    def report(self):
        return usage_report(Payers.find(self.store), date.min, date.max, "day", self.now)


@pytest.fixture(params=["sqlite", "postgresql"])
def tenant(request, tmp_path):
    is_folder = request.param == "sqlite"
    return Tenant(store_at(tmp_path / "store" if is_folder else request.getfixturevalue("postgres").new_database()))


def test_a_quota_admits_a_request_whole_and_starts_afresh_each_utc_month(tenant):
    change_limit(tenant.store, None, quota=10)
    tenant.judge(7, "a")
    assert tenant.refusal(4, "b") == ("quota_exceeded", 3601)
    tenant.judge(3, "b")
    assert tenant.refusal(1) == ("quota_exceeded", 3601)
    tenant.wait(3600)
    tenant.judge(10, "a")
    rows = [(str(row.day), row.key_id, row.judgments) for row in tenant.report().rows]
    assert rows == [("2031-12-31", "a", 7), ("2031-12-31", "b", 3), ("2032-01-01", "a", 10)]


def test_a_keys_limit_and_its_tenants_both_hold_and_count_what_came_before_them(tenant):
    tenant.judge(2, "a")
    change_limit(tenant.store, None, quota=5)
    change_limit(tenant.store, "a", quota=2)
    change_limit(tenant.store, "b", quota=100)
    assert tenant.refusal(1, "a")[0] == tenant.refusal(4, "b")[0] == "quota_exceeded"
    tenant.judge(3, "b")
    change_limit(tenant.store, None, quota=None)
    tenant.judge(97, "b")


def test_a_rate_holds_in_any_minute_and_says_when_there_will_be_room(tenant):
    change_limit(tenant.store, None, rate=10)
    tenant.judge(6, "a")
    tenant.wait(20)
    tenant.judge(4, "b")
    assert tenant.refusal(6) == ("rate_exceeded", 41)
    assert tenant.refusal(7) == ("rate_exceeded", 61)
    tenant.wait(40)
    assert tenant.refusal(6) == ("rate_exceeded", 1)
    tenant.wait(1)
    tenant.judge(6)
    with pytest.raises(LimitReached, match="needs 11 at once"):
        tenant.judge(11)


def test_what_was_not_judged_returns_to_the_quota_and_what_was_not_begun_to_the_rate(tenant):
    change_limit(tenant.store, None, quota=10, rate=10)
    tenant.judge(10, begun=3, made=1)
    assert tenant.report().limits[0].left == 9
    assert tenant.refusal(8)[0] == "rate_exceeded"
    with pytest.raises(ZeroDivisionError), tenant.meter().admitting(7):
        _ = 1 / 0
    tenant.judge(7)


def test_work_beyond_a_reservation_is_admitted_as_it_begins(tenant):
    change_limit(tenant.store, None, quota=2)
    with (meter := tenant.meter()).admitting(1):
        for _ in range(2):
            with meter.admitting(1):
                meter.begin()
                meter.count()
        with pytest.raises(LimitReached):
            meter.begin()
    assert tenant.report().total.judgments == 2


def test_a_long_request_keeps_its_reservation_and_a_dead_one_loses_it(tenant):
    change_limit(tenant.store, None, quota=10)
    with (meter := tenant.meter()).admitting(10):
        meter.begin(10)
        for _ in range(2):
            tenant.wait(reservations.LEASE_SECONDS - 1)
            meter.count()
            assert tenant.refusal(1) == ("quota_exceeded", RESERVED_WAIT_SECONDS)
        [limit] = tenant.report().limits
        assert (limit.used, limit.reserved, limit.left) == (2, 8, 0)
        tenant.wait(reservations.LEASE_SECONDS)  # with no sign of life
        tenant.judge(8)


def test_a_jobs_attempts_count_its_judgments_once_and_all_that_they_spend(tenant):
    change_limit(tenant.store, "a", quota=2)
    with tenant.store.writing() as connection:
        admit_jobs(connection, "a", {"job": 2})
    assert tenant.refusal(1, "a")[0] == "quota_exceeded"
    for _ in range(3):
        with (meter := meter_of_job(tenant.store, "job")).admitting(1):
            meter.begin()
            meter.add_usage(Usage(calls=1, input_tokens=10, output_tokens=1, cost=0.1))
            meter.count()
    report = tenant.report()
    assert {row.key_id for row in report.rows} == {"a"}
    assert (report.total.judgments, report.total.input_tokens, report.total.cost) == (2, 30, 0.3)


def test_an_unknown_cost_is_not_zero(tenant):
    with (meter := tenant.meter()).admitting(1):
        meter.add_usage(Usage(calls=1, input_tokens=5, output_tokens=2, cost=0.25))
        meter.add_usage(Usage(calls=2, input_tokens=5, output_tokens=None, cost=None))
    total = tenant.report().total
    assert (total.cost, total.known_cost, total.calls_without_cost) == (None, 0.25, 2)
    assert (total.output_tokens, total.known_output_tokens) == (None, 2)


@pytest.mark.parametrize("table", ["usage_limits", "clock"], ids=["unreadable", "unwritable"])
def test_a_store_that_fails_admits_nothing(tenant, table):
    change_limit(tenant.store, None, quota=10)
    with tenant.store.connect() as connection:
        connection.execute(f"ALTER TABLE {table} RENAME TO broken")
    with pytest.raises(StorageError), tenant.meter().admitting(1):
        pytest.fail("It was admitted.")


def test_a_job_that_an_earlier_release_queued_is_already_admitted(tmp_path, monkeypatch):
    with monkeypatch.context() as earlier:
        for module in ("database", "folder"):
            earlier.setattr(f"verdict_client.store.{module}.STEPS", schema.STEPS[:3])
        with store_at(tmp_path).connect() as connection:
            connection.execute(
                "INSERT INTO jobs (id, version_id, title, stage, job) VALUES ('job', '', '', 'open', '')"
            )
    tenant = Tenant(store_at(tmp_path))
    change_limit(tenant.store, None, quota=0)
    with (meter := meter_of_job(tenant.store, "job")).admitting(1):
        meter.count()
    assert tenant.report().total.judgments == 1
