"""Playwright on the Chromium found on PATH."""

import os
import shutil
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import pytest

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
DESKTOP, PHONE = {"width": 1180, "height": 800}, {"width": 375, "height": 740}


class Browser:
    def __init__(self, chromium):
        self.chromium = chromium
        self.faults = []  # script errors, and requests for other hosts

    def page(self, base_url, locale="pt-BR", viewport=DESKTOP):
        """A new visitor, with no cookies. `page.goto` takes paths."""
        context = self.chromium.new_context(base_url=base_url, locale=locale, viewport=viewport)
        context.route(lambda url: urlsplit(url).hostname != "127.0.0.1", self._refuse)
        page = context.new_page()
        page.on("pageerror", lambda error: self.faults.append(f"{page.url}: {error}"))
        return page

    def _refuse(self, route):
        self.faults.append(f"asked another host for {route.request.url}")
        route.abort()


@contextmanager
def running_browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
        try:
            yield Browser(chromium)
        finally:
            chromium.close()


@pytest.fixture
def browser():
    """Playwright's event loop bars Django's ORM while it runs, so use this against a running demo."""
    if not shutil.which("chromium"):
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop("chromium is not on PATH")
    with running_browser() as started:
        yield started
    assert not started.faults


def screenshot(page, name):
    """Saved only when SCREENSHOTS names a folder."""
    if folder := os.environ.get("SCREENSHOTS"):
        page.screenshot(path=Path(folder) / f"{name}.png", full_page=True)


def scrolls_sideways(page):
    return page.evaluate("document.documentElement.scrollWidth > document.documentElement.clientWidth")
