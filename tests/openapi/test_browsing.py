import html
import json
import re

import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from accounts.companies.registry import register_company
from accounts.models import AuditEntry, Credential, Environment, User
from issuance.models import Document
from tests.native.client import invoice
from tests.openapi.tour import DIALECTS, PAGE, Call, credentials, logo, signed_in


def shown(response):
    """The JSON on a page."""
    inner = re.search(r'<span id="json">(.*?)</span>', response.text, re.DOTALL)[1]
    return json.loads(html.unescape(re.sub(r"</?a\b[^>]*>", "", inner)))


def prefilled(page):
    return json.loads(html.unescape(re.search(r"<textarea[^>]*>(.*?)</textarea>", page.text, re.DOTALL)[1]))


def submit(client, page, call):
    """As the page's script does."""
    token, choice = re.search(r'data-csrf="(\w+)" data-choice="([^"]+)"', page.text).groups()
    return call.send(client, **{"X-CSRFToken": token, "X-Carimbo-Choice": choice})


@pytest.fixture
def person(shop):
    return signed_in(shop.account, enforce_csrf_checks=True)


def choose(client, **form):
    client.get("/api/")
    return client.post("/api/escolha/", {"csrfmiddlewaretoken": client.cookies["csrftoken"].value, **form})


def test_every_route_of_the_index_has_a_page_with_its_form(person):
    for dialect in DIALECTS:
        links = re.findall(
            r'<a href="([^"]+)"><span class="method (\w+)"', person.get(f"/api/{dialect}/").text
        )
        assert len(links) > 40
        for address, method in links:
            page = person.get(html.unescape(address))
            if not page.streaming and page["Content-Type"].startswith("text/html"):
                assert page.status_code == 200, address
                assert f'data-method="{method}"' in page.text, address
    assert not Document.objects.exists()


@pytest.mark.parametrize(
    ("path", "status"),
    [
        ("/v1/nfse", "autorizada"),
        ("/v2/nfce", "autorizado"),
        ("/nfe", "autorizado"),
        ("/nfse/dps", "autorizada"),
    ],
)
def test_the_prefilled_request_succeeds_each_time(person, path, status):
    for _ in range(2):
        page = person.get(path)
        query = dict(
            zip(["ref"], re.findall(r'value="(\w+)" type="text" name="ref"', page.text), strict=False)
        )
        answer = submit(person, page, Call("POST", path, query, prefilled(page)))
        assert shown(answer)["status"] == status
        assert person.get(re.search(r'<a href="([^"]+)">Abrir', answer.text)[1]).status_code == 200
    assert Document.objects.count() == AuditEntry.objects.filter(action="browsable_api").count() == 2


@pytest.mark.parametrize("path", ["/v1/companies", "/v2/hooks", "/empresas"])
@pytest.mark.parametrize("accept", [None, "*/*", "application/json", "text/html, image/gif, */*; q=.2"])
def test_clients_get_json_and_cost_no_session_look_up(shop, person, path, accept):
    headers = {"Accept": accept} if accept else {}
    authorization = credentials(shop)[
        {"/v1/companies": "native", "/v2/hooks": "focus", "/empresas": "acbr"}[path]
    ]
    with_cookie = Client()
    with_cookie.cookies = person.cookies
    with CaptureQueriesContext(connection) as queries:
        answer = with_cookie.get(path, headers=headers | {"Authorization": authorization})
        # Without the cookie, a client that asks for HTML is still challenged.
        refused = (Client() if "html" in (accept or "") else with_cookie).get(path, headers=headers)
    assert (answer.status_code, answer["Content-Type"], refused.status_code) == (200, "application/json", 401)
    assert not [query for query in queries if "django_session" in query["sql"]]


@pytest.mark.parametrize(
    "content_type", ["application/json", "text/plain", "application/x-www-form-urlencoded"]
)
@pytest.mark.parametrize("path", ["/v1/nfse", "/v2/nfce", "/nfe"])
def test_a_session_cannot_write_without_the_csrf_token(person, path, content_type):
    body = json.dumps(prefilled(person.get(path)))
    for headers in ({}, {"X-CSRFToken": "a" * 32}):
        answer = person.generic("POST", f"{path}?ref=a1", body, content_type, headers=headers)
        assert (answer.status_code, "CSRF" in answer.text) == (403, True)
    assert not Document.objects.exists()


def test_a_session_uploads_files(cast, shop, person):
    pfx, password = cast.pfx(shop.tax_id)
    path = f"/v1/companies/{shop.id}/certificado"
    answer = submit(
        person, person.get(path), Call("POST", path, form={"arquivo": ("a.pfx", pfx), "senha": password})
    )
    assert shown(answer)["certificado"]["documento"] == shop.tax_id


def test_nobody_is_sent_to_sign_in_and_staff_and_suspended_accounts_get_nothing(shop, person):
    staff = Client(headers=PAGE)
    staff.force_login(User.objects.create_superuser("staff"))
    shop.account.active = False
    shop.account.save()
    for path in ("/api/", "/v1/companies", "/v2/empresas", "/empresas"):
        assert Client(headers=PAGE).get(path)["Location"] == f"/conta/entrar?next={path}"
        for client in (staff, person):
            answer = client.get(path)
            assert (answer.status_code, shop.tax_id in answer.text) == (403, False)


def test_production_is_a_deliberate_choice_and_a_stale_page_sends_nothing(shop, person):
    choose(person, environment="production", understood="on")
    assert shown(person.get("/v1/companies"))["dados"][0]["ambiente"] == "homologacao"
    register_company(shop.account, Environment.PRODUCTION, shop.tax_id)
    choose(person, environment="production")
    stale = person.get("/v1/nfse")
    assert 'class="production"' not in stale.text

    choose(person, environment="production", understood="on")
    page = person.get("/v1/nfse")
    assert 'class="production"' in page.text
    assert prefilled(page) == {}
    assert shown(person.get("/v1/companies"))["dados"][0]["ambiente"] == "producao"
    call = Call("POST", "/v1/nfse", body=invoice(shop))
    assert submit(person, stale, call).status_code == 409
    assert call.send(person, **{"X-CSRFToken": person.cookies["csrftoken"].value}).status_code == 409
    assert not Document.objects.exists()


def test_focus_serves_the_chosen_company_and_never_a_strangers(shop, factory, outsider, person):
    for chosen, served in ((factory, factory), (outsider, shop)):
        assert choose(person, company=chosen.id, next="//127.0.0.1/")["Location"] == "/api/"
        page = person.get("/v2/nfce")
        answer = submit(person, page, Call("POST", "/v2/nfce", {"ref": "a1"}, prefilled(page)))
        assert shown(answer)["cnpj_emitente"] == served.tax_id


def test_a_page_shows_no_stored_secret_and_makes_no_token(shop, factory, person, listener):
    shop.set(csc_id="1", csc="CSCSECRETO0123456789")
    hook = {"event": "nfe", "url": listener.replace("//", "//erp:senha123@"), "authorization": "cabecalho123"}
    assert Call("POST", "/v2/hooks", body=hook).send(Client(), credentials(shop)["focus"]).status_code == 200
    made = Credential.objects.count()
    pages = [
        person.get(path) for path in ("/v2/empresas", f"/v2/empresas/{shop.profile.company_id}", "/v2/hooks")
    ]
    assert all(shown(page) for page in pages)
    for secret in (shop.focus_token, "CSCSECRETO", "senha123", "cabecalho123"):
        assert not any(secret in page.text for page in pages)
    assert Credential.objects.count() == made


def test_a_file_path_from_a_page_opens_only_to_that_person(shop, outsider, person):
    path = f"/empresas/{shop.tax_id}/logotipo"
    submit(person, person.get(path), Call("PUT", path, form={"file": ("logo.png", logo())}))
    address = shown(person.get("/v2/empresas"))[0]["caminho_logo"]
    visitors = (person, Client(), signed_in(outsider.account))
    assert [each.get(address).status_code for each in visitors] == [200, 404, 404]


def test_the_page_follows_the_browsers_language_and_keeps_text_as_text(shop, person):
    path, name = f"/v1/companies/{shop.id}", '</textarea><script>"x'
    submit(person, person.get(path), Call("PATCH", path, body={"nome_fantasia": name}))
    page = person.get(path, headers={"Accept-Language": "en"})
    assert "Shows a company." in page.text
    assert "Mostra uma empresa." in person.get(path).text
    assert name not in page.text
    assert shown(page)["nome_fantasia"] == prefilled(page)["nome_fantasia"] == name
