"""Support's day, in a real browser against a real demo."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser import DESKTOP, PHONE, browser, screenshot, scrolls_sideways
from tests.running_demo import running_demo, wait_until

__all__ = ["browser"]


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    with running_demo(tmp_path_factory.mktemp("demo")) as started:
        carrier = started.account["companies"][2]["cnpj"]
        wait_until(
            lambda: started.simulator("GET", "/distribution", params={"cnpj": carrier})["nfe"]["cursor"]
        )
        yield started


def sign_in(browser, demo, locale="pt-BR", viewport=DESKTOP):
    page = browser.page(demo.url, locale, viewport)
    page.goto("/admin/")
    for name, value in demo.access["admin"].items():
        page.fill(f"[name={name}]", value)
    page.keyboard.press("Enter")
    page.wait_for_selector("#search-everything")
    return page


def search(page, text):
    page.get_by_role("searchbox").first.fill(text)
    with page.expect_navigation():
        page.keyboard.press("Enter")


def test_support_follows_a_rejected_corrected_and_cancelled_reference(browser, demo):
    page = sign_in(browser, demo)
    search(page, "demopedido1")
    page.get_by_role("link", name="demopedido1").first.click()

    expect(page.locator(".timeline > li")).to_contain_text(
        ["HTTP 422", "HTTP 202", "778", "Como corrigir", "número 2", "Autorizada", "DELETE", "Cancelada"]
    )
    expect(page.locator(".facts")).to_contain_text("R$ 1.260,00")
    page.locator(".timeline summary").first.press("Enter")
    expect(page.locator(".timeline pre").nth(1)).to_be_visible()
    page.get_by_role("link", name="Resposta bruta").first.click()
    expect(page.locator("pre")).to_contain_text("<cStat>778</cStat>")


def test_support_opens_a_snapshot_and_goes_on_to_what_it_created(browser, demo):
    page = sign_in(browser, demo, "en")
    search(page, "demo-chave-1")

    expect(page.get_by_role("region", name="Conflicts")).to_contain_text("valor")
    expect(page.locator(".field-window")).to_contain_text(re.compile(r"until \d\d/\d\d/\d{4} \d\d:\d\d"))
    page.locator(".field-creation a").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("NFS-e demo-os-1")


def test_the_queue_shows_progress_and_refreshes_itself(browser, demo):
    watching, acting = sign_in(browser, demo, "en"), sign_in(browser, demo, "en")
    for page in (watching, acting):
        page.get_by_role("link", name="NSU queue").click()
    row = watching.get_by_role("row").filter(has=watching.get_by_role("link", name="NF-e"))
    expect(row).to_contain_text("5 / 5", timeout=15_000)
    expect(row.get_by_role("progressbar")).to_have_attribute("value", "5")

    acting.get_by_role("link", name="NF-e", exact=True).click()
    acting.get_by_role("link", name="Pause the stream").click()
    acting.get_by_role("button", name="Pause the stream").click()

    expect(row).to_contain_text("paused by an operator", timeout=15_000)
    watching.goto("/admin/")
    expect(watching.locator(".attention")).to_contain_text("Streams paused by an operator")
    expect(watching.locator(".attention")).not_to_contain_text("Silent workers")


@pytest.mark.parametrize(
    ("locale", "viewport", "scheme"),
    [("pt-BR", DESKTOP, "light"), ("en", DESKTOP, "dark"), ("pt-BR", PHONE, "dark"), ("en", PHONE, "light")],
)
def test_no_page_is_wider_than_the_screen(browser, demo, locale, viewport, scheme):
    page = sign_in(browser, demo, locale, viewport)
    page.emulate_media(color_scheme=scheme)

    def look(name):
        page.wait_for_load_state()
        screenshot(page, f"admin-{name}-{locale}-{viewport['width']}")
        assert not scrolls_sideways(page), name

    look("dashboard")
    for name, path in (
        ("queue", "dfe_sync/stream/queue/"),
        ("references", "issuance/reference/"),
        ("company", "accounts/company/1/change/"),
    ):
        page.goto(f"/admin/{path}")
        look(name)
    for name, text in (("snapshot", "demo-chave-1"), ("search", "demopedido1")):
        search(page, text)
        look(name)
    page.get_by_role("link", name="demopedido1").first.click()
    look("timeline")
    search(page, "demo-os-1")
    page.locator("a.dangerous").click()
    look("confirmation")
