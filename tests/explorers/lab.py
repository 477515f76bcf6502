"""A real JupyterLab on loopback, with the explorer notebook open in headless Chromium."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from playwright.sync_api import TimeoutError as PlaywrightTimeout
from playwright.sync_api import expect, sync_playwright

PATIENCE = 120
"""Seconds. Only a failure waits this long."""
BROWSER = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
NOTEBOOK = Path(__file__).parents[2] / "notebooks" / "explorer.ipynb"


@contextmanager
def serve(folder):
    """Start a server that reads none of the user's settings, and yield the notebook's address."""
    shutil.copy(NOTEBOOK, folder)
    token, private = secrets.token_hex(), folder / ".private"
    names = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
    command = [
        *(sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root"),
        *("--ip=127.0.0.1", "--port=0", f"--IdentityProvider.token={token}"),
        *("--LabApp.expose_app_in_browser=True", "--LabApp.extension_manager=readonly"),
    ]
    (private / "labconfig").mkdir(parents=True)
    offline = {"disabledExtensions": {"@jupyterlab/apputils-extension:announcements": True}}
    (private / "labconfig" / "page_config.json").write_text(json.dumps(offline))
    variables = os.environ | dict.fromkeys(names, str(private))
    server = subprocess.Popen(command, cwd=folder, env=variables)
    try:
        deadline = time.monotonic() + PATIENCE
        while not any(private.glob("jpserver-*-open.html")):
            assert server.poll() is None, "JupyterLab stopped."
            assert time.monotonic() < deadline, "JupyterLab did not start."
            time.sleep(0.2)
        port = json.loads(next(private.glob("jpserver-*.json")).read_text())["port"]
        yield f"http://127.0.0.1:{port}/lab/tree/{NOTEBOOK.name}?token={token}"
    finally:
        server.terminate()
        server.wait(PATIENCE)


@contextmanager
def open_lab(folder):
    """Yield the page, once the notebook's kernel is ready."""
    expect.set_options(timeout=1000 * PATIENCE)
    with serve(folder) as address, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=BROWSER)
        page = browser.new_page()
        page.set_default_timeout(1000 * PATIENCE)
        page.goto(address)
        page.wait_for_function(
            "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status"
            " === 'idle'",
            polling=200,
        )
        yield page
        browser.close()


def start(page, code='mibook.explore("musk1")', width=1400):
    """Run `code` as the notebook's only cell, and wait for the explorer that it makes.

    Earlier explorers are closed, since a reloaded page would restore their widgets too.
    """
    page.set_viewport_size({"width": width, "height": 1500})
    page.evaluate(
        """async (code) => {
            const { sharedModel } = jupyterapp.shell.currentWidget.content.model;
            sharedModel.deleteCellRange(0, sharedModel.cells.length);
            sharedModel.addCell({ cell_type: "code", source: code });
            await jupyterapp.commands.execute("notebook:run-all-cells");
        }""",
        f"import ipywidgets, mibook\nipywidgets.Widget.close_all()\n{code}",
    )
    expect(panel(page, "tried")).to_contain_text("tried")
    settle(page)


def reload(page):
    """Reload the page, and again if JupyterLab shows no widget at all, as it can under load."""
    page.evaluate("jupyterapp.commands.execute('docmanager:save')")
    for _ in range(4):
        page.reload()
        with suppress(PlaywrightTimeout):
            page.locator(".mibook-explorer").wait_for(timeout=1000 * PATIENCE / 4)
            return
    raise AssertionError("JupyterLab did not restore the explorer.")


def settle(page):
    expect(page.locator(".mibook-busy")).to_have_count(0)


def press(page, name):
    button(page, name).click()


def button(page, name):
    return page.locator(".mibook-explorer").get_by_role("button", name=name, exact=True)


def panel(page, name):
    return page.locator(f".mibook-{name}:visible")


def control(page, label):
    named = page.locator(".widget-label").get_by_text(label, exact=True)
    fields = ".mibook-explorer :is(.widget-inline-hbox, .mibook-number-field):visible"
    return page.locator(fields).filter(has=named)


def choose(page, label, option):
    control(page, label).locator("select").select_option(label=option)


def enter(page, label, value):
    """Type into a text field, or into the box beside a slider."""
    field = control(page, label).locator("input")
    field.fill(str(value))
    field.press("Enter")
