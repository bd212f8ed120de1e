"""Writes the docs' pictures of `verdict watch`. `make picture` runs it."""

import os
import tempfile
from contextlib import chdir
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.client.watch import sample_flow, sample_store
from tests.support.cli import Cli
from tests.support.programs import ROOT, require
from tests.support.providers import TypeSafe
from tests.support.watch import watch_process

with tempfile.TemporaryDirectory() as folder, chdir(folder), TypeSafe() as model:
    os.environ |= model.variables | {"VERDICT_CONFIG_DIR": folder, "VERDICT_DATA_DIR": folder, "VERDICT_STORE": folder}
    model.model = "stand-in"
    sample_store.fill(Cli(), model)
    with watch_process() as url, sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=require("chromium")).new_page()
        page.set_viewport_size({"width": 1180, "height": 1080})
        page.goto(url)
        page.screenshot(path=ROOT / "docs/images/watch.png")
        sample_flow.fill(Cli(), model)
        page.goto(f"{url}/flows")
        page.locator("svg.flow").screenshot(path=ROOT / "docs/images/flows.png")

with tempfile.TemporaryDirectory() as folder, chdir(folder), TypeSafe() as model:
    os.environ |= model.variables | {"VERDICT_CONFIG_DIR": folder, "VERDICT_DATA_DIR": folder, "VERDICT_STORE": folder}
    model.model = "stand-in"
    shares, usual = {2: [0.96, 0.04], 5: [0.88, 0.02, 0.01, 0.07, 0.02]}, model.answer
    model.answer = lambda state, key, asked: shares.get(len(model.options_of(asked))) or usual(state, key, asked)
    Path("verdict.yaml").write_text("project: support\n")
    with watch_process() as url, sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=require("chromium")).new_page()
        page.set_viewport_size({"width": 1180, "height": 1140})
        page.goto(f"{url}/builder/edit?template=support-routing")
        page.get_by_role("button", name="Try it").click()
        page.locator("#trial .outcome").wait_for()
        page.get_by_role("heading", name="Questions").evaluate(
            "each => scrollBy(0, each.getBoundingClientRect().top - 16)"
        )
        page.screenshot(path=ROOT / "docs/images/builder.png")
