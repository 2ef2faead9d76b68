"""Every route, with the ids of one account's real objects, for callers who have no right to them."""

import json
from dataclasses import dataclass, field
from urllib.parse import urlsplit

import pytest
from django.apps import apps
from django.test import Client
from django.urls import resolve

from accounts.models import Account, Company
from issuance.models import Document
from tests.acbr.client import Acbr
from tests.focus.client import Focus
from tests.focus.samples import JUSTIFICATION
from tests.isolation.estate import LETTER, Estate
from tests.isolation.routes import METHODS, every_route
from tests.native.client import Native
from tests.outbox.servers import Receiver
from tests.portal.visitor import member_of
from tests.received.inbox import Inbox
from tests.sources.servers import ftp_server

NAME = "Sigilosa"
OPEN_TO_ALL = {
    *("/", "/healthz", "/healthz/workers", "/readyz", "/conta/entrar", "/conta/sair", "/conta/senha"),
    *("/api/{dialect}/docs/", "/api/{dialect}/openapi.json"),
}
# Their blanks name nothing of an account's.
IMPERSONAL = {"/nfse/cidades/{code}", "/conta/planilhas/modelo.{extension}", "/api/{dialect}/", *OPEN_TO_ALL}
# What a refused caller may leave behind.
TRACES = {"sessions.Session", "accounts.Tally", "accounts.RefusedRequest", "accounts.AuditEntry"}


@dataclass
class Caller:
    headers: dict = field(default_factory=dict)
    user: object = None

    def __post_init__(self):
        self.client = Client(headers=self.headers)

    def call(self, method, path, query, body):
        if self.user and not self.client.cookies.get("sessionid", {}).get("max-age"):
            self.client.force_login(self.user)  # at the start, and after the route that signs out
        if method == "POST" and path.startswith("/conta/"):
            return self.client.post(path, {**body, "kind": "nfe"}, query_params=query)
        return self.client.generic(method, path, json.dumps(body), "application/json", query_params=query)


def callers_of(member, user):
    """Each way into an account, by name."""
    return {
        "native": Caller(Native(member).headers(key="walk")),
        "acbr": Caller({"Authorization": f"Bearer {Acbr(member).token}"}),
        "focus": Caller(Focus(member.focus_token).headers),
        "focus master": Caller(Focus(member.credential("focus_master", "production")[1]).headers),
        "browser": Caller({"Accept": "text/html"}, user),
    }


class Walk:
    def __init__(self, estate):
        self.estate, member = estate, estate.member
        self.links, self.paths = {}, {}
        for route in every_route():
            if "{token}" in route.template:
                link = next(filter(route.serves, estate.links), None)
                assert link, f"The estate has no link for {route.template}"
                self.links[link] = route
            else:
                path = route.fill(estate.ids)  # a KeyError is a new kind of id: add one to the estate
                path += "/else" if route.is_unserved and not route.serves(path) else ""
                assert route.serves(path), path
                self.paths[path] = route
        self.query = {
            **dict.fromkeys(("cnpj", "cpf_cnpj"), member.tax_id),
            "ambiente": "homologacao",
            "empresa_id": member.id,
            "company": member.profile.pk,
        }
        self.body = {**self.query, **JUSTIFICATION, **LETTER, "emails": ["a@example.com"]}
        ids = (str(each) for each in estate.ids.values() if len(str(each)) > 20)
        keys = Document.objects.values_list("attempt__key", flat=True)
        self.marks = {NAME, NAME.upper(), member.tax_id, "convidada@", estate.user.email, *ids, *keys}

    def answers(self, caller, paths, methods=METHODS):
        for path, route in paths.items():
            for method in filter(methods.__contains__, route.methods):
                is_list = method == "GET" and not route.has_blanks  # it may answer with no company named
                for query in (self.query, {}) if is_list else (self.query,):
                    yield method, path, query, caller.call(method, path, query, self.body)

    def faults(self, caller, paths, may_open=lambda path: False):
        """Answers that are no refusal, or that tell something which the request did not."""
        for method, path, query, response in self.answers(caller, paths):
            text, sent = response.getvalue().decode(errors="replace"), f"{path}{query}"
            if told := [mark for mark in self.marks if mark in text and mark not in sent]:
                yield f"{method} {path} told {told}"
            if response.status_code == 500 or not (is_refusal(response) or may_open(path)):
                yield f"{method} {path} answered {response.status_code} {text[:150]}"

    def is_public(self, path):
        return self.paths[path].template in OPEN_TO_ALL

    def is_impersonal(self, path):
        return not self.paths[path].has_blanks or self.paths[path].template in IMPERSONAL


def is_refusal(response):
    if response.status_code == 302:
        return urlsplit(response["Location"]).path in ("/conta/entrar", "/admin/login/")
    return response.status_code >= 400


def rows():
    models = (model for model in apps.get_models() if model._meta.label not in TRACES)
    return {
        (model._meta.label, repr(row))
        for model in models
        for row in model._base_manager.values_list(
            *(each.attname for each in model._meta.concrete_fields if each.name != "last_login")
        )
    }


def with_a_wrong_secret(link):
    secret = resolve(link).kwargs["token"]
    return link.replace(secret, secret[:-1] + ("1" if secret.endswith("0") else "0"))


@pytest.fixture
def walk(cast, authority, clock, settings, tmp_path):
    settings.RATE_LIMIT, settings.METRICS_TOKEN = 10**6, "the operator's"
    member = cast.company(Account.objects.create(name=NAME), state="PR", tax_regime=3)
    Company.objects.update(legal_name=f"{NAME} Ltda")
    receiver = Receiver()
    with ftp_server(tmp_path) as ftp:
        yield Walk(Estate(Inbox(authority, member, clock), receiver, ftp))
    receiver.stop()


def test_nobody_another_account_and_a_suspended_one_get_nothing_from_any_url(walk, outsider):
    member, paths, links = walk.estate.member, walk.paths, walk.links
    owners = callers_of(member, walk.estate.user)
    strangers = callers_of(outsider, member_of(outsider.account))
    nobodies = {
        "program": Caller(),
        "browser": Caller({"Accept": "text/html", "Upgrade-Insecure-Requests": "1"}),
    }
    before, faults = rows(), []

    for name, caller in nobodies.items():
        faults += [f"nobody's {name}: {each}" for each in walk.faults(caller, paths, walk.is_public)]
    for name, caller in strangers.items():
        faults += [f"another's {name}: {each}" for each in walk.faults(caller, paths, walk.is_impersonal)]
    faults += walk.faults(strangers["browser"], {with_a_wrong_secret(link): links[link] for link in links})
    Account.objects.filter(name=NAME).update(active=False)
    for name, caller in owners.items():
        faults += [f"suspended {name}: {each}" for each in walk.faults(caller, paths, walk.is_public)]
    faults += [f"suspended link: {each}" for each in walk.faults(Caller(), links)]
    Account.objects.update(active=True)

    assert not faults, "\n".join(faults)
    assert rows() ^ before == set()

    # The ids were real: their owner finds each one.
    unproven = links | {
        path: route for path, route in paths.items() if not (walk.is_impersonal(path) or route.is_unserved)
    }
    for method in METHODS:
        for caller in owners.values():
            for _method, path, _query, response in walk.answers(caller, dict(unproven), [method]):
                if not is_refusal(response) or response.status_code in (400, 409, 412, 422):
                    del unproven[path]
    assert list(unproven) == []
