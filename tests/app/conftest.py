import os
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest

from trilinea.simulate import write_aqualog

QUICK = """\
# Spring survey
[model]
ranks = [2, 3]  # enough
n_starts = 3

[validation]
bootstrap = 0
sensitivity = false
"""
OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="session")
def raw(simulation, tmp_path_factory):
    """A folder of raw files, with no recipe."""
    folder = tmp_path_factory.mktemp("app") / "survey"
    folder.mkdir()
    write_aqualog(simulation.study, folder)
    return folder


@pytest.fixture
def survey(raw, tmp_path):
    """A copy of it, with a recipe of the user's own."""
    folder = shutil.copytree(raw, tmp_path / "survey")
    (folder / "recipe.toml").write_text(QUICK, "utf-8")
    return folder


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """`trilinea app`, as a user starts it."""
    folder = tmp_path_factory.mktemp("served")
    command = [sys.executable, "-m", "trilinea", "app", "--no-browser", "--jobs", "1"]
    command += ["--out", folder]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            link = process.stdout.readline().split()[-1]
            yield SimpleNamespace(link=link, out=folder)
        finally:
            process.terminate()


@pytest.fixture(scope="session")
def browser():
    names = ("chromium", "chromium-browser", "google-chrome")
    if not (program := next(filter(None, map(shutil.which, names)), None)):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("no Chromium on the PATH")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=180_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=OFFLINE)


@pytest.fixture
def page(browser, server):
    """The app's first screen. The page must raise no error, and ask nothing of any other place."""
    page, faults = browser.new_page(viewport={"width": 1366, "height": 768}), []
    page.set_default_timeout(180_000)
    page.on("pageerror", faults.append)
    page.on("console", lambda line: "violates" in line.text and faults.append(line.text))
    allowed = (server.link, "data:", "blob:")
    page.on("request", lambda sent: sent.url.startswith(allowed) or faults.append(sent.url))
    page.goto(server.link)
    page.wait_for_function("window.socket?.connected")
    page.get_by_role("button", name="Open", exact=True).first.wait_for()
    if page.get_by_role("tab").count():
        page.get_by_role("button", name="Open", exact=True).first.click()
    yield page
    page.close()
    # Plotly complains of a plot that leaves the page just as it is resized, to no harm.
    assert [fault for fault in faults if "Resize must be" not in str(fault)] == []
