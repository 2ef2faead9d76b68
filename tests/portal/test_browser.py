"""A new client, in Chromium, against the running demo."""

import base64
import json
import subprocess

import pytest
from playwright.sync_api import expect

from tests.browser import DESKTOP, PHONE, screenshot, scrolls_sideways
from tests.cast import new_cnpj
from tests.running_demo import running_demo, wait_until

expect.set_options(timeout=60_000)
SPREADSHEET = """Referência;Valor (R$);CPF/CNPJ;Nome;Descrição
os-1;1.500,00;111.444.777-35;Pessoa Exemplo;Suporte
os-2;abc;111.444.777-35;Pessoa Exemplo;Suporte
"""


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    with running_demo(tmp_path_factory.mktemp("demo")) as started:
        yield started


class Walk:
    """Finds things by name and address, which are the same in both languages."""

    def __init__(self, page, label):
        self.page, self.label = page, label

    def look(self, name):
        self.page.wait_for_load_state()
        assert not scrolls_sideways(self.page), name
        screenshot(self.page, f"{self.label}-{name}")

    def fill(self, **values):
        for name, value in values.items():
            field = self.page.locator(f"#id_{name}")
            if value is True:
                field.check()
            elif field.evaluate("field => field.tagName") == "SELECT":
                field.select_option(value)
            else:
                field.fill(value)

    def attach(self, name, content):
        file = {"name": name, "mimeType": "application/octet-stream", "buffer": content}
        self.page.locator("#id_file").set_input_files(file)

    def press(self, selector="main .actions button"):
        with self.page.expect_navigation():
            self.page.locator(selector).first.press("Enter")


def paste(command):
    """The last JSON object that it prints."""
    printed = subprocess.run(["bash", "-ec", command], check=True, capture_output=True, text=True).stdout
    first, end = json.JSONDecoder().raw_decode(printed)
    return json.loads(printed[end:]) if printed[end:].strip() else first


@pytest.mark.parametrize(
    ("locale", "viewport"), [("pt-BR", DESKTOP), ("en", PHONE)], ids=["desktop", "phone"]
)
def test_onboarding_ends_in_authorized_notes(browser, demo, locale, viewport):
    tax_id, page = new_cnpj(), browser.page(demo.url, locale, viewport)
    walk = Walk(page, f"{locale}-{viewport['width']}")
    issued = demo.simulator("POST", "/certificates", json={"cnpj": tax_id, "name": "LIVRARIA EXEMPLO LTDA"})

    page.goto("/")
    walk.look("sign-in")
    walk.fill(**demo.access["accounts"][1]["user"])
    walk.press()
    walk.press("a[href$='/nova']")
    walk.attach("livraria.pfx", base64.b64decode(issued["pfx"]))
    walk.fill(password="errada")
    walk.press()
    expect(page.locator("#id_password")).to_have_attribute("aria-invalid", "true")
    expect(page.get_by_role("alert")).to_be_focused()
    walk.look("certificate")
    walk.fill(password=issued["password"])
    walk.press()

    walk.fill(tax_regime="1", state_registration="110.042.490.114", postal_code="13450-000", state="SP")
    walk.fill(street="Rua de Exemplo", street_number="10", district="Centro", city="Santa Bárbara d'Oeste")
    walk.look("registration")
    walk.press()
    expect(page.locator("#id_nfe_next")).to_be_hidden()
    walk.fill(nfe_enabled=True, nfe_next="1.250", nfe_contingency_series="2", nfse_enabled=True)
    walk.fill(codigo_tributacao_nacional="01.07.01", percentual_tributos_simples="6,00")
    walk.look("documents")
    walk.press()
    demo.simulator("POST", "/distribution", json={"cnpj": tax_id, "role": "carrier", "count": 3})
    walk.fill(sync_nfe=True)
    walk.look("downloading")
    walk.press()
    walk.press()
    expect(page.locator("[data-finding=reached]")).to_have_count(2)
    walk.look("check")
    walk.press("main .actions a")
    walk.press()
    walk.look("credentials")

    focus, acbr, native = (paste(command) for command in page.locator("pre").all_text_contents())
    assert focus["status"] in ("autorizado", "processando_autorizacao"), focus
    assert acbr["status"] in ("autorizado", "pendente"), acbr
    assert native["status"] in ("autorizada", "transmitindo"), native
    wait_until(lambda: len(demo.simulator("GET", "/documents", params={"cnpj": tax_id})) == 3)
    production = page.locator("a[href$='/producao']").get_attribute("href")
    walk.press("main .actions a")
    walk.look("issued")
    company = page.locator("#id_company").input_value()
    walk.press("a:text('NF-e 1/1250')")
    expect(page.locator("h1 .authorized")).to_be_visible()
    walk.look("note")
    with page.expect_download() as saved:
        page.locator("a[href$='/xml']").click()
    assert b"<nNF>1250</nNF>" in saved.value.path().read_bytes()

    page.goto("/conta/planilhas")
    walk.fill(company=company)
    walk.attach("servicos.csv", SPREADSHEET.encode())
    walk.look("spreadsheets")
    walk.press("button[value=issue]")
    expect(page.locator("#only-autorizada")).to_be_visible()  # with no reload
    expect(page.locator("#only-invalido")).to_be_visible()
    walk.look("progress")

    wait_until(
        lambda: page.goto(f"/conta/recebidas?company={company}") and page.locator("tbody tr").count() == 3
    )
    walk.look("received")
    walk.press("tbody a")
    walk.look("record")
    others = {
        "home": "/conta/",
        "keys": "/conta/credenciais",
        "people": "/conta/pessoas",
        "production": production,
    }
    for name, path in (others | {"source": f"/conta/empresas/{company}/fontes/nova/sftp"}).items():
        assert page.goto(path).ok
        walk.look(name)
