import json
import os
import re
import signal
import subprocess

import pytest
import requests
import urllib3
from focusnfe.client import FocusNFe
from focusnfe.models.nfse import NFSeRequest

from tests.bodies import acbr_note, focus_note
from tests.running_demo import CHECKOUT, running_demo, wait_until
from tests.service_bodies import focus_municipal


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    with running_demo(tmp_path_factory.mktemp("demo")) as started:
        yield started


def outcome(demo, company, ref):
    def settled():
        note = demo.focus(company, "GET", f"/v2/nfe/{ref}").json()
        return note if note["status"] != "processando_autorizacao" else None

    return wait_until(settled)


def test_demo_json_is_private_and_lists_the_promised_companies(demo):
    first, second = demo.access["accounts"]

    assert (demo.folder / "demo" / "demo.json").stat().st_mode & 0o777 == 0o600
    assert [company["uf"] for company in first["companies"]] == ["SP", "PR", "AM"]
    assert first["companies"][0]["cnpj"] == "11222333000181"
    assert not first["companies"][2]["cnpj"].isdigit()
    assert len(second["companies"]) == 1


def test_the_readmes_request_is_authorized(demo):
    blocks = re.findall(r"```sh\n(.*?)```", (CHECKOUT / "README.md").read_text(), re.DOTALL)
    script = next(block for block in blocks if "curl" in block)
    script = script.replace("http://127.0.0.1:8000", demo.url).replace("demo-data/", "demo/")

    subprocess.run(["bash", "-ec", script], cwd=demo.folder, check=True, capture_output=True)

    note = outcome(demo, demo.account["companies"][0], "pedido1")
    assert note["status"] == "autorizado"
    assert b"<nProt>" in demo.http.get(demo.url + note["caminho_xml_nota_fiscal"]).content
    assert demo.http.get(demo.url + note["caminho_danfe"]).content.startswith(b"%PDF")


def test_the_printed_request_is_authorized(demo):
    printed = wait_until(
        lambda: re.search(r"^curl .*/pedido1$", demo.log.read_text(), re.DOTALL | re.MULTILINE)
    )

    subprocess.run(["bash", "-ec", printed[0].replace("pedido1", "pedido2")], check=True, capture_output=True)

    assert outcome(demo, demo.account["companies"][0], "pedido2")["status"] == "autorizado"


@pytest.mark.parametrize("kind", ["nfe", "nfce"])
@pytest.mark.parametrize(("index", "regime"), [(0, 1), (1, 3), (2, 3)])
def test_each_company_issues_through_acbr(demo, kind, index, regime):
    company = demo.account["companies"][index]
    body = acbr_note(company["cnpj"], 1, kind=kind, state=company["uf"], regime=regime, items=2, series=7)

    response = demo.http.post(
        f"{demo.url}/{kind}", data=json.dumps(body, default=float), headers=demo.acbr_headers()
    )

    assert response.json()["status"] == "autorizado", response.text


def test_the_focusnfe_package_issues_queries_and_cancels_a_service_invoice(demo):
    company = demo.account["companies"][1]
    client = FocusNFe(company["focus_token"])
    client.base_url, client.session.trust_env = f"{demo.url}/v2", False
    body = focus_municipal(company["cnpj"], {"codigo_municipio": "4106902", "aliquota": 2})
    body["prestador"] |= {"inscricao_municipal": "12345", "codigo_municipio": "4106902"}
    body["tomador"]["endereco"]["uf"] = "PR"
    request = NFSeRequest(**body, natureza_operacao="1", optante_simples_nacional=False)

    assert client.create_nfse("package1", request).status == "processando_autorizacao"
    wait_until(lambda: client.get_nfse("package1").status != "processando_autorizacao")
    invoice = client.get_nfse("package1")
    assert invoice.status == "autorizado", invoice.erros
    assert client.cancel_nfse("package1").status == "cancelado"

    held = demo.simulator("GET", "/documents", params={"cnpj": company["cnpj"]})
    assert [row["status"] for row in held if row["key"] == invoice.codigo_verificacao] == ["cancelled"]


def test_a_body_sent_in_chunks_is_read(demo):
    company = demo.account["companies"][0]
    body = json.dumps(focus_note(company["cnpj"]), default=str).encode()

    assert (
        demo.focus(company, "POST", "/v2/nfe?ref=chunks", data=iter([body[:99], body[99:]])).status_code
        == 202
    )


def test_an_upload_sent_in_chunks_may_be_larger_than_a_json_body(demo):
    form = {
        "empresa_id": demo.account["companies"][0]["id"],
        "arquivo": ("scan.pdf", b"%PDF" + bytes(21 * 2**20)),
    }
    body, content_type = urllib3.encode_multipart_formdata(form)
    headers = {"Authorization": f"Bearer {demo.account['api_key']}", "Content-Type": content_type}

    answer = demo.http.post(f"{demo.url}/v1/recebidas/importacao", iter([body]), headers=headers).json()

    assert [each["arquivo"] for each in answer["arquivos"]] == ["scan.pdf"]


def signed_in(demo, language):
    browser = requests.Session()
    browser.trust_env, browser.headers["Accept-Language"] = False, language
    browser.get(f"{demo.url}/admin/login/")
    form = {**demo.access["admin"], "csrfmiddlewaretoken": browser.cookies["csrftoken"]}
    assert browser.post(f"{demo.url}/admin/login/", form, allow_redirects=False).status_code == 302
    return browser


@pytest.mark.parametrize(
    ("path", "portuguese", "english", "stylesheet"),
    [
        ("/conta/entrar", "Esqueci minha senha", "I forgot my password", "portal/portal.css"),
        ("/admin/", "Alarmes abertos", "Open alarms", "console/console.css"),
        ("/admin/totp/", "Confirmar o código", "Confirm the code", "admin/css/base.css"),
    ],
)
def test_pages_are_translated_and_have_their_styles(demo, path, portuguese, english, stylesheet):
    pages = [signed_in(demo, language).get(demo.url + path).text for language in ("pt-BR", "en")]

    assert [(portuguese in page, english in page) for page in pages] == [(True, False), (False, True)]
    files = {each: demo.http.get(demo.url + each) for each in re.findall(r'"(/static/[^"]+\.\w+)"', pages[0])}
    assert [each for each, answer in files.items() if not answer.ok] == []
    assert files[f"/static/{stylesheet}"].headers["Content-Type"].startswith("text/css")


def test_notes_in_flight_reach_their_outcome_after_every_process_is_killed(demo):
    company, before = demo.account["companies"][1], demo.access
    demo.simulator("POST", "/faults", json={"service": "authorization", "fault": "delay", "seconds": 20})
    for ref in ("killed1", "killed2"):
        body = json.dumps(focus_note(company["cnpj"], state="PR", regime=3, serie=9), default=str)
        assert demo.focus(company, "POST", f"/v2/nfe?ref={ref}", data=body).status_code == 202

    demo.kill()
    demo.start().simulator("DELETE", "/faults")

    keys = {outcome(demo, company, ref)["chave_nfe"].removeprefix("NFe") for ref in ("killed1", "killed2")}
    held = demo.simulator("GET", "/documents", params={"cnpj": company["cnpj"]})
    assert sorted(row["key"] for row in held if int(row["series"]) == 9) == sorted(keys)
    assert demo.access == before


def test_work_goes_on_after_the_queues_workers_are_killed(demo):
    company = demo.account["companies"][0]
    listing = subprocess.check_output(
        ["ps", "-ww", "-o", "pid=,ppid=,args=", "-g", str(demo.process.pid)], text=True
    )
    queue = [line.split()[:2] for line in listing.splitlines() if "qcluster" in line]
    workers = {pid for pid, _ in queue} - {parent for _, parent in queue}
    assert workers
    for pid in workers:
        os.kill(int(pid), signal.SIGKILL)
    demo.simulator("POST", "/faults", json={"service": "authorization", "fault": "unavailable", "count": 1})

    demo.focus(company, "POST", "/v2/nfe?ref=orphan", json=focus_note(company["cnpj"]))

    wait_until(lambda: demo.focus(company, "GET", "/v2/nfe/orphan").json()["status"] == "autorizado", 150)


def test_sigterm_stops_every_process_cleanly(demo):
    def group_is_gone():
        states = subprocess.run(
            ["ps", "-o", "stat=", "-g", str(demo.process.pid)], capture_output=True, text=True
        )
        return all(state.startswith("Z") for state in states.stdout.split())

    os.kill(demo.process.pid, signal.SIGTERM)

    assert demo.process.wait(60) == 0
    assert wait_until(group_is_gone)
    assert not re.search(r'Traceback|"exception"', demo.log.read_text())
    demo.start()
