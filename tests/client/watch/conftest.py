import re
import shutil

import httpx
import pytest

from tests.support.watch import watch_process


@pytest.fixture(scope="session")
def running_watch(tmp_path_factory):
    store = tmp_path_factory.mktemp("watched") / "store"
    with watch_process("--store", store) as url:
        yield url, store


@pytest.fixture
def url(running_watch, verdict, monkeypatch):
    """Where `verdict watch` shows the store that `verdict` writes to, which does not exist yet."""
    url, store = running_watch
    shutil.rmtree(store, ignore_errors=True)
    monkeypatch.setenv("VERDICT_DATA_DIR", str(store))
    return url


@pytest.fixture
def http(url):
    with httpx.Client(base_url=url, trust_env=False, verify=False) as client:
        yield client


@pytest.fixture(scope="module")
def context(running_watch, browser):
    return browser.new_context(base_url=running_watch[0], viewport={"width": 360, "height": 800})


@pytest.fixture
def page(context, url):
    """A tab that must load nothing from elsewhere, break no policy, throw nothing and open no dialog."""
    page, faults = context.new_page(), []
    page.on("request", lambda sent: sent.url.startswith("http://127.0.0.1:") or faults.append(sent.url))
    page.on("console", lambda message: re.search("status of 4", message.text) or faults.append(message.text))
    page.on("pageerror", faults.append)
    page.on("dialog", lambda dialog: faults.append(dialog.message))
    yield page
    page.close()
    context.clear_cookies()
    assert faults == []
