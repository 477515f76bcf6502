"""A real JupyterLab on loopback, with the explorer notebook running in headless Chromium."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

PATIENCE = 240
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
def open_explorer(folder):
    """Yield the page, at a laptop's width, once the notebook has run."""
    expect.set_options(timeout=1000 * PATIENCE)
    with serve(folder) as address, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=BROWSER)
        page = browser.new_page(viewport={"width": 1366, "height": 1200})
        page.set_default_timeout(1000 * PATIENCE)
        page.goto(address)
        page.wait_for_function(
            "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status"
            " === 'idle'",
            polling=200,
        )
        page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells').then(() => {})")
        page.locator(".mibook-explorer").scroll_into_view_if_needed()
        yield page
        browser.close()


def view(page, name):
    page.locator(".mibook-explorer").get_by_role("tab", name=name).click()


def panel(page, name):
    return page.locator(f".mibook-{name}:visible")


def control(page, label):
    named = page.locator(".widget-label").get_by_text(label, exact=True)
    return page.locator(".mibook-explorer .widget-inline-hbox:visible").filter(has=named)


def choose(page, label, option):
    control(page, label).locator("select").select_option(label=option)


def enter(page, label, value):
    """Type into a text field, or into the number beside a slider."""
    field = control(page, label).locator("input, .widget-readout")
    field.fill(str(value))
    field.press("Enter")
