import json
import logging

import pytest
from django.test import Client
from django.urls import path

from accounts.models import RefusedRequest
from accounts.outbox.mail import MAIL, queue_mail
from accounts.requests import redacted
from accounts.work.jobs import run_until_idle
from fiscal_project.operations.logs import JsonFormatter
from issuance.dialects.focus.views import ReferenceView
from issuance.models import HistoryEntry
from tests.bodies import focus_note
from tests.engine.issuing import current
from tests.focus.client import Focus
from tests.mailing import mail_through

SECRET = "Hunter2Hunter2"
logger = logging.getLogger(__name__)


def failing_page(request, token):
    int(token)


urlpatterns = [path("link/<token>", failing_page)]


@pytest.fixture
def lines(caplog, monkeypatch):
    # pytest's own report gets the same records, and cannot pass a lone surrogate between its processes.
    monkeypatch.setattr(caplog.handler.formatter, "format", JsonFormatter().format)
    return lambda: [json.loads(line) for line in caplog.text.splitlines()]


def test_a_callers_text_stays_one_value_of_one_line(lines, caplog):
    text = 'a"\n{"level": "INFO"}\r\x1b[2J\u2028\ud800'

    logger.error("Got %s", text)

    assert [line["message"] for line in lines()] == [f"Got {text}"]
    assert caplog.text.isascii()


@pytest.mark.parametrize(
    "text",
    [
        f"GET /v2/nfe/a1?token={SECRET} HTTP/1.1",
        f"/arquivos_development/11222333000181_{SECRET}/202701/XMLs/a.xml",
        f"https://hooks.example.com/services/{SECRET}",
        f"postgres://carimbo:{SECRET}@db/carimbo",
        f"/conta/senha/7/{SECRET}",
        f"/conta/convite/{SECRET}",
        f"Authorization: Basic {SECRET}",
        f"cb_live_{SECRET}",
        f"-----BEGIN PRIVATE KEY-----\n{SECRET}",
    ],
)
def test_what_has_the_shape_of_a_secret_is_masked(lines, text):
    logger.error("Saw %s", text, exc_info=OSError(text))

    assert SECRET not in str(lines())
    assert "***" in lines()[0]["message"]


def test_the_installations_own_secrets_are_masked(lines, settings):
    mail_through(settings, f"smtp://carimbo:{SECRET}@localhost")

    logger.error("%s %s %s", settings.SECRET_KEY, settings.ENCRYPTION_KEYS[0], SECRET)

    assert lines()[0]["message"] == "*** *** ***"


def test_a_failed_request_is_logged_by_its_id_and_without_what_the_exception_quotes(shop, lines, monkeypatch):
    monkeypatch.setattr(ReferenceView, "document", lambda view, ref: int(view.request.GET["token"]))

    response = Focus(None).get("/v2/nfe/a1", token=shop.focus_token)

    assert response.status_code == 500
    assert {line["request_id"] for line in lines()} == {response["X-Request-Id"]}
    assert lines()[0]["exception"][0]["type"] == "builtins.ValueError"
    assert __file__ in lines()[0]["exception"][0]["frames"][-1]
    assert shop.focus_token not in str(lines())


@pytest.mark.parametrize("accept", ["text/html", "application/json"])
@pytest.mark.parametrize("debug", [True, False])
def test_neither_an_error_page_nor_its_log_shows_the_request(settings, lines, debug, accept):
    settings.ROOT_URLCONF, settings.DEBUG = __name__, debug
    browser = Client(raise_request_exception=False, headers={"Accept": accept, "X-Other": SECRET})

    response = browser.get(f"/link/{SECRET}?a={SECRET}")

    assert (response.status_code, "failing_page" in response.text) == (500, debug)
    assert SECRET not in response.text + str(lines())
    assert lines()[0]["route"] == "link/<token>"


def test_at_info_each_request_is_logged_by_its_route(shop, lines, caplog):
    caplog.set_level("INFO", "accounts.requests")

    response = Focus(None).get("/v2/nfe/a1", token=shop.focus_token)

    [line] = lines()
    assert (line["request_id"], line["method"], line["status"]) == (response["X-Request-Id"], "GET", 404)
    assert ("nfe" in line["route"], shop.focus_token in str(line)) == (True, False)


def test_background_work_names_its_row(database, lines, monkeypatch):
    monkeypatch.setattr(MAIL, "work", lambda row: 1 / 0)
    mail = queue_mail(["a@example.com"], "Nota", "Texto")

    run_until_idle()

    assert [line["work"] for line in lines()] == [f"mail:{mail.pk}"]


def test_stored_copies_keep_neither_a_webhooks_path_nor_a_files_token(shop):
    focus = Focus(shop.focus_token)

    focus.post(
        "/v2/hooks", {"event": "unknown", "url": f"https://user:{SECRET}@example.com/{SECRET}?k={SECRET}"}
    )
    assert focus.post("/v2/nfce", focus_note(shop.tax_id, kind="nfce"), ref="sale1").status_code == 201

    history = str(list(HistoryEntry.objects.values_list("detail")))
    assert RefusedRequest.objects.get().request_body["url"] == "https://example.com/***"
    assert ("caminho_xml_nota_fiscal" in history, current(shop).file_token in history) == (True, False)
    assert redacted({"url": f"example.com/{SECRET}", "nome": "A/B Ltda"}) == {
        "url": "***",
        "nome": "A/B Ltda",
    }
