import re
import sys
import traceback

import pytest

from tests.client.engine.providers.decision_calls import BROKEN, LAMP, decide, fail_with, fetched
from tests.client.rubrics import write_cases, write_rubric, yes_no
from tests.support.programs import ROOT
from verdict_client.engine.providers import lookup
from verdict_client.engine.providers.lookup import decision_model_name, parse_model
from verdict_shared.errors import NotAllowed, VerdictError
from verdict_shared.rubric.judges import DecisionJudge

KEY = "acme-key-0123456789"
SOURCE = """
from verdict_client.plugins import *

class Acme:
    max_questions = None

    def __init__(self, setup):
        self.setup, self.model = setup, setup.model

    def decide(self, questions, evidence, errand):
        key = self.setup.key
        {}

address = Address(url="https://acme.example", url_variable="ACME_BASE_URL", key_variable="ACME_API_KEY")
provider = Provider(decider=Acme, default_model="acme-1", address=address)
"""
WORKING = SOURCE.format("return Decision((Distribution((0.25, 0.75)),), f'{self.setup.url(\"/ask\")} {key}')")


@pytest.fixture
def install(tmp_path, monkeypatch):
    def install(source, name="acme", package="verdict_acme"):
        (tmp_path / f"{package}.py").write_text(source)
        (info := tmp_path / f"{package}-1.0.dist-info").mkdir()
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {package}\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text(f"[verdict.providers]\n{name} = {package}:provider\n")
        monkeypatch.syspath_prepend(tmp_path)
        forget()

    def forget():
        lookup._entry_points.cache_clear()
        lookup._load_plugin.cache_clear()
        sys.modules.pop("verdict_acme", None)

    monkeypatch.setenv("ACME_API_KEY", KEY)
    yield install
    forget()


def test_a_package_adds_a_provider(install):
    install(WORKING)
    decision = decide("acme", questions=[BROKEN])
    assert (decision.answers[0].probabilities, decision.model) == ((0.25, 0.75), "https://acme.example/ask [key]")
    assert (decision_model_name(DecisionJudge(provider="acme")), parse_model("acme:big")) == ("acme-1", ("acme", "big"))


@pytest.mark.usefixtures("quick_retries")
def test_the_example_in_the_docs_answers_and_retries(install, jev, monkeypatch):
    [source] = re.findall(
        r'title="verdict_acme.py"\n(.*?)```', (ROOT / "docs/reference/providers.md").read_text(), re.S
    )
    install(source)
    monkeypatch.setenv("ACME_BASE_URL", jev.url)
    fail_with(jev, (429, {}, {}), (200, {"probabilities": [[0.25, 0.75]]}, {}))
    assert decide("acme", questions=[BROKEN]).answers[0].probabilities == (0.25, 0.75)
    sent = [(request.path, request.headers["Authorization"], request.body["text"]) for request in jev.requests]
    assert sent == [("/decide", f"Bearer {KEY}", LAMP)] * 2


@pytest.mark.parametrize("keys", [{"base_url": "https://other.example"}, {"api_key_env": "HOME"}])
def test_the_endpoint_rule_holds_without_the_plugins_help(install, keys):
    install(WORKING)
    with pytest.raises(NotAllowed):
        decide("acme", permissions=fetched(), **keys)


def test_a_package_cannot_take_a_built_in_name(install, jev):
    install(WORKING, name="typesafe")
    assert (decide(jev).model, "verdict_acme" in sys.modules) == (jev.model, False)


def test_two_packages_cannot_share_a_name(install):
    install(WORKING)
    install(WORKING, package="verdict_rival")
    with pytest.raises(VerdictError, match="verdict_acme and verdict_rival each add a provider 'acme'"):
        decide("acme")


@pytest.mark.parametrize(
    ("source", "code", "cause"),
    [
        ("import not_installed", "broken_plugin", "'acme' from verdict_acme failed .*not_installed"),
        ("provider = 7", "broken_plugin", "is not a verdict_client.plugins.Provider"),
        (SOURCE.format("raise KeyError(key)"), "broken_plugin", "KeyError"),
        (SOURCE.format("return Decision(())"), "broken_plugin", "0 answers to 1 questions"),
        (SOURCE.format("return Decision((0.5,))"), "broken_plugin", "AttributeError"),
        (SOURCE.format("raise Hopeless(f'{key} is spent')"), "judge_unusable", r"\[key\] is spent"),
    ],
    ids=["import", "type", "crash", "count", "answer", "foreseen"],
)
def test_a_failing_plugin_is_an_error_that_holds_no_key(install, source, code, cause):
    install(source)
    with pytest.raises(VerdictError, match=cause) as failure:
        decide("acme", questions=[BROKEN])
    assert failure.value.code == code
    assert KEY not in "".join(traceback.format_exception(failure.value))


def test_a_plugins_answers_are_reused_until_it_is_given_something_else(install, verdict, monkeypatch):
    def reused(*tags):
        write_cases(("x", {"id": str(tags), "inputs": [{"type": "text", "text": "x", "tags": tags}]}), "y")
        return verdict.json("run -r rubric.json -d cases.jsonl")["reusedAnswers"]

    install(WORKING)
    write_rubric(yes_no("polite", {"type": "decision", "provider": "acme"}))
    assert (reused(), reused("draft")) == (0, 1)  # a plug-in sees tags, which a built-in provider is not sent
    monkeypatch.setenv("ACME_BASE_URL", "https://other.example")
    assert reused() == 0
