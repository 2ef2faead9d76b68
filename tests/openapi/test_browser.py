"""A client's developer, in Chromium, against the running demo."""

import json

from playwright.sync_api import expect

from tests.browser import PHONE, screenshot, scrolls_sideways
from tests.running_demo import running_demo

expect.set_options(timeout=60_000)


def look(page, name):
    page.wait_for_load_state()
    assert not scrolls_sideways(page), name
    screenshot(page, f"api-{name}")


def open_route(page, method, path):
    page.get_by_role("link", name=f"{method} {path}", exact=True).click()
    page.wait_for_load_state()


def post(page, status):
    page.get_by_role("button", name="POST").press("Enter")
    expect(page.locator("#answer .status")).to_contain_text(f"HTTP {status}")
    return json.loads(page.locator("#json").text_content())


def test_a_developer_signs_in_and_issues_in_each_dialect(browser, tmp_path):
    with running_demo(tmp_path) as demo:
        page, company = browser.page(demo.url), demo.account["companies"][1]
        page.set_default_timeout(120_000)
        page.goto("/")
        for name, value in demo.account["user"].items():
            page.fill(f"#id_{name}", value)
        page.locator("main .actions button").click()
        page.get_by_role("link", name="API", exact=True).click()
        expect(page.locator("#environment")).to_have_text("Homologação")
        page.select_option("#company", company["id"])
        with page.expect_navigation():
            page.locator("form.company button").click()
        look(page, "index")

        open_route(page, "POST", "/v1/nfse")
        sample = page.locator("textarea").input_value()
        page.fill("textarea", sample[:-1])
        assert post(page, 400)["codigo"] == "corpo_invalido"
        expect(page.locator("textarea")).to_have_value(sample[:-1])
        page.fill("textarea", sample)
        keys = [post(page, 201)["chave"]]
        look(page, "native")

        page.get_by_role("link", name="Focus NFe").click()
        open_route(page, "POST", "/v2/nfce")
        keys.append(post(page, 201)["chave_nfe"].removeprefix("NFe"))
        page.get_by_role("link", name="Abrir").click()
        expect(page.locator("#json")).to_contain_text(keys[-1])
        look(page, "focus")

        page.set_viewport_size(PHONE)
        page.get_by_role("link", name="ACBr API").click()
        look(page, "phone-index")
        open_route(page, "POST", "/nfe")
        keys.append(post(page, 200)["chave"])
        look(page, "phone-acbr")

        held = demo.simulator("GET", "/documents", params={"cnpj": company["cnpj"]})
        assert set(keys) <= {each["key"] for each in held if each["status"] == "authorized"}

        visitor = browser.page(demo.url, "en")
        visitor.goto("/api/native/docs/#/NFS-e/post_v1_nfse")
        expect(visitor.get_by_role("button", name="Try it out")).to_be_visible()
        look(visitor, "reference")
