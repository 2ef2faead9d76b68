import re
from datetime import timedelta

import pytest
from django.contrib import admin
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from accounts.admin.display import list_url, page_url
from accounts.models import Certificate, Endpoint, Heartbeat, IdempotencyRecord, Profile
from accounts.models.heartbeats import beat, queue_states
from accounts.work.jobs import QUEUES
from dfe_sync.models import Gap, Source, Stream
from fiscal_project.console.groups import SUPPORT
from fiscal_project.demo import history
from issuance.admin import timeline
from issuance.models import Attempt, Batch, Counter, Document, Event, Health, Number, Reference
from tests.console.staff import every_url, make_history, signed_in, text_of
from tests.engine.issuing import accept, issue
from tests.native.client import Native, answered, invoice


@pytest.fixture
def support(database):
    return signed_in(SUPPORT)


def timeline_of(support, value):
    page = text_of(support.get(page_url(Reference, Reference.objects.get(value=value).pk)))
    return page.partition(" Timeline ")[2]


def assert_in_order(text, *parts):
    for part in parts:
        assert part in text
        text = text.partition(part)[2]


def attention(support):
    """Each line of the dashboard's first section, and where it leads."""
    section = support.get("/admin/").content.decode().partition('class="attention"')[2].partition("</ul>")[0]
    found = re.findall(r'href="([^"]+)">([^<]+): <span class="count">([^<]+)', section)
    return {label: (count, url) for url, label, count in found}


def test_the_timeline_tells_each_story_in_order(cast, support):
    make_history(cast)

    assert_in_order(
        timeline_of(support, "demopedido1"),
        *("POST /v2/nfe HTTP 422", "Refused before anything was made", "POST /v2/nfe HTTP 202"),
        *("Series 880, number 1", "sent to SP refused 778", "Rejected", "O NCM do item não existe"),
        *("How to mend it: Procure o código", "Webhook nfe.rejeitada sent", "POST /v2/nfe HTTP 202"),
        *("Series 880, number 2", "Authorized", "DELETE /v2/nfe/demopedido1 HTTP 200"),
        *("Cliente desistiu", "Cancellation: sent to SP accepted 135", "Cancelled", "Webhook nfe.cancelada"),
    )
    assert_in_order(
        timeline_of(support, "demopedido2"),
        *(
            "it may have arrived",
            "queried at SP authorized",
            "HTTP 422 A nota fiscal já foi autorizada",
            "Correction letter registered",
        ),
        "E-mail: compras@example.com sent",
    )
    assert_in_order(
        timeline_of(support, "democupom1"),
        "offline",
        "Alarm resolved",
        "Offline note corrected",
        "Authorized",
    )
    assert_in_order(
        timeline_of(support, "demo-os-1"),
        *("HTTP 201", "Idempotency-Key demo-chave-1", "Authorized", "HTTP 201 A repeat"),
        "HTTP 409 Same key, another request. It differed in: valor.",
    )


def test_a_timeline_that_is_cut_short_says_so(shop, support, monkeypatch):
    issue(shop)
    assert "left out" not in timeline_of(support, "sale1")
    monkeypatch.setattr(timeline, "MOST", 1)
    assert "left out" in timeline_of(support, "sale1")


def test_the_history_is_made_once_and_leaves_nothing_in_the_way(cast, authority):
    blocks = authority.answers(656)
    account = make_history(cast)
    made = Document.objects.count()
    history.make_once(account)

    assert Document.objects.count() == made == 8
    assert all(value.startswith("demo") for value in Reference.objects.values_list("value", flat=True))
    assert all(key.startswith("demo") for key in IdempotencyRecord.objects.values_list("key", flat=True))
    assert min(Counter.objects.values_list("series", flat=True)) == 880
    assert set(Profile.objects.values_list("nfe_series", "nfce_series", "nfse_series")) == {(1, 1, 1)}
    assert not any(model.objects.exclude(due_at=None).exists() for model in (Attempt, Event, Batch, Health))
    assert not Document.objects.filter(status__in=("pending", "offline", "offline_rejected")).exists()
    assert not Endpoint.objects.filter(active=True).exists()
    assert set(Health.objects.values_list("available", "failures")) == {(True, 0)}
    assert (authority.get("/faults"), authority.answers(656)) == ({"faults": []}, blocks)
    for company in account["companies"][:2]:
        services = {each["service"] for each in authority.get("/requests", cnpj=company["cnpj"])}
        assert services
        assert not services & {"distribution", "status"}


def test_every_page_and_every_link_on_it_opens_in_both_languages(cast, support):
    make_history(cast)
    waiting = [url for url in every_url() if support.get(url).status_code == 200]
    seen = set(waiting)
    while waiting:
        url = waiting.pop()
        response = support.get(
            url, follow=True, headers={"Accept-Language": "pt-br" if len(waiting) % 2 else "en"}
        )
        assert response.status_code == 200, url
        assert not any("e=1" in step for step, _status in response.redirect_chain), url
        page = response.content.decode().partition("<main")[2]
        links = re.findall(r'<a [^>]*href="(/admin/[^"]+)"', page) + [
            url + query for query in re.findall(r'<a href="(\?[^"]+)"', page) if "?" not in url
        ]
        fresh = {link.replace("&amp;", "&") for link in links if "_changelist_filters" not in link} - seen
        seen |= fresh
        waiting += fresh
    assert len(seen) > 300


def test_lists_search_and_dashboard_run_the_same_queries_for_more_rows_and_load_no_xml(cast, support):
    urls = [
        *map(list_url, admin.site._registry),
        "/admin/",
        "/admin/dfe_sync/stream/queue/",
        "/admin/search/?q=fregues",
    ]

    def queries(url):
        with CaptureQueriesContext(connection) as captured:
            assert support.get(url).status_code == 200
        return [each["sql"] for each in captured]

    make_history(cast)
    few = {url: len(queries(url)) for url in urls}
    Reference.objects.filter(value=history.FIRST_REFERENCE).update(value="renamed")
    make_history(cast)

    for url in urls:
        statements = queries(url)
        assert len(statements) == few[url], url
        assert not re.search(r'"(signed_xml|receipt|content|response|body|pem|csc)"', " ".join(statements)), (
            url
        )


def test_a_list_pages_by_id_and_never_counts(shop, support, monkeypatch):
    monkeypatch.setattr(admin.site.get_model_admin(Reference), "list_per_page", 2)
    for number in range(3):
        issue(shop, f"sale{number}")

    with CaptureQueriesContext(connection) as captured:
        first = support.get(list_url(Reference))
    second = support.get(list_url(Reference) + first.context["cl"].older_url)

    assert re.findall(r"sale\d", text_of(first)) == ["sale2", "sale1"]
    assert re.findall(r"sale\d", text_of(second)) == ["sale0"]
    assert "Older" not in text_of(second)
    assert not any("COUNT(" in each["sql"] for each in captured)


def test_a_series_lists_its_numbers_in_their_own_order(shop, support, monkeypatch):
    monkeypatch.setattr(admin.site.get_model_admin(Number), "list_per_page", 2)
    for number in (30, 10, 20):
        issue(shop, f"sale{number}", numero=number)

    first = support.get(list_url(Number, counter=Counter.objects.get().pk)).context["cl"]
    second = support.get(list_url(Number) + first.older_url).context["cl"]

    assert [row.number for row in first.result_list + second.result_list] == [30, 20, 10]


def test_filters_narrow_a_list(shop, factory, authority, support, clock):
    issue(shop, "sale1")
    clock.skip(days=2)
    issue(factory, "sale2", "nfce")
    authority.fault("authorization", "reject", count=1)
    issue(shop, "sale3")

    def listed(**filters):
        return re.findall(r"sale(\d)", text_of(support.get(list_url(Reference, **filters))))

    assert listed(status="rejected") == ["3"]
    assert listed(kind="nfce") == listed(company=factory.profile.company_id) == ["2"]
    assert listed(company=shop.profile.company_id) == ["3", "1"]
    assert listed(days=1) == ["3", "2"]
    assert listed(environment="production") == []
    assert "R$ 21,00" in text_of(support.get(list_url(Reference)))


@pytest.mark.parametrize("query", ["company=x", "company=9" + "9" * 30, "days=-1", "pk__lt=x", "attention=x"])
def test_a_bad_filter_is_no_server_error(support, query):
    assert support.get(f"{list_url(Reference)}?{query}", follow=True).status_code == 200


def test_a_snapshot_shows_its_window_and_what_differed(shop, support, clock):
    native = Native(shop)
    created = answered(native.post("/v1/nfse", invoice(shop), key="k1"), 201)
    for body in (invoice(shop), invoice(shop), invoice(shop, valor="9.00")):
        native.post("/v1/nfse", body, key="k1")
    record = IdempotencyRecord.objects.get()
    url = page_url(record, record.pk)

    assert_in_order(
        text_of(support.get(url)),
        *("POST /v1/nfse", created["id"], "refuses any other body"),
        f"until {timezone.localtime(record.exclusive_until):%d/%m/%Y %H:%M}",
        *("Replays: 2", "Conflicts: 1", "201", '"status": "autorizada"', "Fields that differed", "valor"),
    )
    clock.skip(hours=25)
    assert f"is a new request until {timezone.localtime(record.kept_until):%d/%m/%Y}" in text_of(
        support.get(url)
    )


def test_the_dashboard_is_calm_until_something_needs_attention(cast, authority, support):
    for queue in QUEUES:
        beat(queue)
    shop = cast.company()
    issue(shop, "fine")
    assert "Nothing needs attention" in text_of(support.get("/admin/"))

    now = timezone.now()
    authority.fault("authorization", "reject", count=1)
    issue(shop, "refused")
    accept(shop, "stuck")
    Document.objects.filter(status="pending").update(created_at=now - timedelta(minutes=6))
    authority.fault("home", "unavailable")
    issue(shop, "coupon", "nfce")
    Certificate.objects.update(valid_until=now + timedelta(days=5))
    Heartbeat.objects.filter(queue="downloads").update(at=now - timedelta(minutes=2))
    Endpoint.objects.create(account=shop.account, events=[], url="http://127.0.0.1/", failing_since=now)
    stream = Stream.objects.create(
        tax_id=shop.tax_id, service="nfe", held=True, blocked_until=now + timedelta(hours=1)
    )
    Gap.objects.create(stream=stream, first=1, last=3, remaining=3)
    Source.objects.create(profile=shop.profile, kind="imap", state="faulty")
    found = attention(support)

    assert {label: count for label, (count, _url) in found.items()} == dict.fromkeys(
        (
            *("Silent workers", "Documents pending for over 5 minutes", "Contingency still to settle"),
            *("Certificates expired or expiring within 30 days", "Failing webhooks", "Open NSU gaps"),
            *("Streams blocked or refused by the authority", "Streams paused by an operator"),
            "Sources paused by a fault",
        ),
        "1",
    )
    for _count, url in found.values():
        assert url == "#workers" or support.get(url).context["cl"].result_count == 1
    page = support.get("/admin/")
    assert_in_order(
        text_of(page), "Nearest deadline", "Commonest rejections 778 O NCM do item não existe. 1×"
    )
    assert [sum(each.values) for each in page.context["outcomes"]["series"]] == [1, 0, 2, 1]


def test_a_queues_state_gives_its_last_beat_and_its_oldest_due_row(shop):
    accept(shop)
    Attempt.objects.update(due_at=timezone.now() - timedelta(seconds=90))
    beat("issuance")
    beat("issuance")

    issuance, downloads = queue_states()

    assert (issuance.silent, round(issuance.backlog_age / timedelta(seconds=10))) == (False, 9)
    assert (downloads.silent, downloads.last_beat) == (True, None)


def test_the_queue_page_shows_each_streams_position_and_the_other_sources(cast, support):
    carrier = make_history(cast)["companies"][2]["cnpj"]
    Source.objects.create(profile=Profile.objects.first(), kind="imap", name="Caixa fiscal")
    url = "/admin/dfe_sync/stream/queue/"

    assert_in_order(
        text_of(support.get(url, {"company": f"{carrier[:2]}.{carrier[2:5]}"})),
        *("NF-e resting", "5 / 5", "caught up", "138", "Duration of each pass", "Caixa fiscal"),
    )
    assert "No such company" in text_of(support.get(url, {"company": "another"}))
