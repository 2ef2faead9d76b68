"""Every list, search, sweep and poll, with a million issued and a million received documents and a thousand."""

from collections import defaultdict
from datetime import timedelta
from functools import partial

from django.conf import settings
from django.test import Client
from django.utils import timezone

from accounts.models import Profile, User
from accounts.work.jobs import all_jobs, all_sweeps
from benchmarks import filling
from benchmarks.timing import Api, Row, Times, at_most, duration
from dfe_sync.models import Received
from issuance.models import Document
from tests.cast import Cast
from tests.portal.visitor import member_of
from tests.running_demo import wait_until

SMALL, LARGE = 1_000, 1_000_000
OTHER_COMPANIES, ROUNDS = 40, 7

ACBR = "cpf_cnpj={cnpj}&ambiente=homologacao"
# The names in braces are those of `draw`. "Idle" is a company that stopped long ago; "small" has few documents.
PAGES = {
    ("Native API, issued", "native"): [
        *("/v1/nfse", "/v1/nfse?empresa_id={company}", "/v1/nfse?empresa_id={idle}", "/v1/nfse?cursor={id}"),
        *("/v1/nfse?status=cancelada", "/v1/nfse?status=transmitindo", "/v1/nfse?referencia={reference}"),
        *("/v1/nfse?chave={key}", "/v1/nfse?documento={customer}"),
        "/v1/nfse?empresa_id={company}&status=rejeitada",
        "/v1/nfse?emitida_de={day}&emitida_ate={month_later}",
        "/v1/nfse?empresa_id={company}&emitida_de={day}&emitida_ate={month_later}",
        "/v1/nfse?empresa_id={company}&competencia_de={day}&competencia_ate={month_later}",
        *("/v1/lotes", "/v1/companies"),
    ],
    ("Native API, issued", "small"): ["/v1/nfse", "/v1/nfse?status=cancelada"],
    ("Native API, received", "native"): [
        "/v1/recebidas?empresa_id={company}" + query
        for query in (
            *("", "&ordem=recentes", "&apos_versao={version}", "&tipo=cte", "&tipo=nfse", "&completa=false"),
            *("&situacao=cancelada", "&situacao=denegada", "&papel=transportador", "&papel=autorizado"),
            *("&emitente={supplier}", "&emitida_de={day}&emitida_ate={month_later}"),
        )
    ],
    ("Focus API", "focus"): [
        *("/v2/nfes_recebidas?versao={last_version}", "/v2/nfsens_recebidas"),
        *("/v2/backups/{cnpj}.json", "/v2/nfe/inutilizacoes"),
    ],
    ("ACBr API, issued", "acbr"): [
        *(f"/{kind}?{ACBR}" for kind in ("nfe", "nfce", "nfse", "nfe/lotes")),
        *(f"/nfse?{ACBR}&{query}" for query in ("referencia={reference}", "chave={key}", "$skip=10")),
        *(f"/nfe?{ACBR}&{query}" for query in ("serie=7", "serie=8")),
    ],
    ("ACBr API, received", "acbr"): [
        *(f"/distribuicao/nfe/{name}?{ACBR}" for name in ("manifestacoes", "notas-sem-manifestacao")),
        *(
            f"/distribuicao/nfe/documentos?{ACBR}{query}"
            for query in ("", "&dist_nsu={version}", "&tipo_documento=evento")
        ),
    ],
    # Apart, since counting is most of their cost.
    ("Lists with a total", "focus"): ["/v2/nfes_recebidas?versao={version}", "/v2/nfes_recebidas?pendente=1"],
    ("Lists with a total", "acbr"): [
        f"/{name}?{ACBR}&$inlinecount=true" for name in ("nfe", "distribuicao/nfe/documentos")
    ],
    ("Admin lists", "staff"): [
        *(
            f"/admin/issuance/reference/?{query}"
            for query in (
                *("", "pk__lt={id}", "status=rejected", "status=pending", "kind=nfse", "days=7"),
                *("environment=production", "company={company_pk}", "company={idle_pk}"),
                "company={company_pk}&status=cancelled",
            )
        ),
        *(
            f"/admin/dfe_sync/received/?{query}"
            for query in (
                *(
                    "",
                    "kind__exact=nfse",
                    "status__exact=denied",
                    "trust__exact=refuted",
                    "complete__exact=0",
                ),
                *("days=7", "company={company_pk}", "company={idle_pk}", "issuer_tax_id={supplier}"),
            )
        ),
        *(f"/admin/dfe_sync/piece/?{query}" for query in ("", "form__exact=unreadable", "company={idle_pk}")),
        *(f"/admin/issuance/number/?{query}" for query in ("", "state=unused", "counter={counter}")),
        *("/admin/issuance/document/?attention=late", "/admin/issuance/attempt/?attention=contingency"),
        *(
            "/admin/issuance/event/",
            "/admin/issuance/event/?state__exact=pending",
            "/admin/issuance/counter/",
        ),
        *("/admin/accounts/delivery/", "/admin/accounts/delivery/?state=failed"),
        *("/admin/accounts/idempotencyrecord/", "/admin/accounts/company/", "/admin/accounts/account/"),
        *("/admin/issuance/reference/{id}/change/", "/admin/issuance/counter/{counter}/change/"),
    ],
    ("Admin search", "staff"): [
        f"/admin/search/?q={{{name}}}"
        for name in ("reference", "key", "id", "request", "number", "customer", "name", "supplier", "cnpj")
    ],
    ("Dashboard", "staff"): ["/admin/"],
    ("Portal lists", "member"): [
        "/conta/",
        *(
            f"/conta/{name}?company={{profile}}{query}"
            for name in ("emitidas", "recebidas")
            for query in ("", "&page=2", "&kind=nfse", "&status=cancelled", "&status=denied")
        ),
        *(
            f"/conta/{name}?company={{profile}}&start={{day}}&end={{month_later}}"
            for name in ("emitidas", "recebidas")
        ),
    ],
    ("Portal search", "member"): [
        *(
            f"/conta/emitidas?company={{profile}}&q={{{name}}}"
            for name in ("reference", "key", "number", "customer")
        ),
        *(f"/conta/recebidas?company={{profile}}&q={{{name}}}" for name in ("supplier", "received_number")),
    ],
    ("Portal search by part of a name", "member"): [
        "/conta/emitidas?company={profile}&q={name}",
        "/conta/recebidas?company={profile}&q={supplier_name}",
    ],
}


def run(bench):
    profiles = companies(bench)
    grow = partial(_grow, bench, profiles)
    grow(sample=True)
    draws = [draw(bench.rng, *profiles[:2]) for _ in range(ROUNDS + 1)]
    small = measure(bench, draws)
    grow(sample=False)
    for group, pages in measure(bench, draws).items():
        ratios = {name: times.median / small[group][name].median for name, times in pages.items()}
        worst = max(ratios, key=ratios.get)
        within = sum(ratio <= 3 for ratio in ratios.values())
        yield Row(
            f"{group} with {LARGE:,} documents; {within} of {len(pages)} on target; worst: `{worst}`",
            *pages[worst].cells(),
            f"with {SMALL:,}, {duration(small[group][worst].median)}",
            *at_most(ratios[worst], 3),
        )
    yield Row("That database on disk, its XML cut short", f"{filling.gigabytes():.1f} GB")


def companies(bench):
    """The shop, an idle company, and the demo's others; then many of other accounts."""
    wait_until(Received.objects.exists)
    cast = Cast(bench.demo.folder / "demo" / "simulator")
    cnpjs = [company["cnpj"] for account in bench.demo.access["accounts"] for company in account["companies"]]
    known = [Profile.objects.get(company__tax_id=cnpj, simulated=True) for cnpj in cnpjs]
    return known + [cast.company().profile for _ in range(OTHER_COMPANIES)]


def _grow(bench, profiles, sample):
    bench.demo.kill()  # its polls would scan the tables while they have no indexes
    filling.fill(profiles, LARGE, LARGE // SMALL, bench.rng.random(), sample=sample)
    bench.demo.start()


def draw(rng, profile, idle):
    """What someone might ask about one of the company's documents."""
    services = Document.objects.filter(profile=profile, kind="nfse", attempt__series=filling.SERIES)
    document = rng.choice(services.select_related("reference", "attempt").order_by("pk"))
    record = rng.choice(Received.objects.filter(profile=profile).order_by("pk"))
    day = timezone.localdate(document.issued_at)
    return {
        **{"company": profile.company.public_id, "company_pk": profile.company_id, "profile": profile.pk},
        **{"cnpj": profile.company.tax_id, "idle": idle.company.public_id, "idle_pk": idle.company_id},
        **{"id": document.reference_id, "reference": document.reference.value, "key": document.attempt.key},
        **{"number": document.attempt.number, "customer": document.recipient_tax_id},
        **{"day": day, "month_later": day + timedelta(days=30)},
        **{"version": record.version, "supplier": record.issuer_tax_id},
        **{"received_number": record.number, "last_version": filling.FIRST_SERIAL + LARGE},
        "name": document.recipient_name.replace(" ", "+"),
        "supplier_name": record.issuer_name.replace(" ", "+"),
        "request": document.reference.history.filter(what="request")[0].request_id,
        "counter": idle.counters.get(kind="nfe", series=filling.SERIES).pk,
    }


def callers(bench):
    def signed_in(user):
        client = Client()
        client.force_login(user)
        name = settings.SESSION_COOKIE_NAME
        return Api(bench.demo, {"Cookie": f"{name}={client.cookies[name].value}"})

    account = Profile.objects.filter(company__tax_id=bench.shop["cnpj"])[0].company.account
    return {
        "native": bench.native(),
        "small": Api(bench.demo, {"Authorization": f"Bearer {bench.demo.access['accounts'][1]['api_key']}"}),
        "focus": bench.focus(bench.shop["focus_token"]),
        "acbr": bench.acbr(),
        "staff": signed_in(User.objects.get(username=bench.demo.access["admin"]["username"])),
        "member": signed_in(User.objects.filter(account=account).first() or member_of(account)),
    }


def measure(bench, draws):
    """Times by group and page. The first round only warms up."""
    apis, times = callers(bench), defaultdict(lambda: defaultdict(Times))
    for position, values in enumerate(draws):
        if position == 1:
            times.clear()
        for (group, caller), paths in PAGES.items():
            apis[caller].connection.close()  # the server has dropped it if it rested for long
            for path in paths:
                name = path.replace(ACBR, "…") + (" (small account)" if caller == "small" else "")
                times[group][name].measure(apis[caller].raw, "GET", path.format(**values))
        for sweep in all_sweeps():
            times["Sweeps"][sweep.function.__name__].measure(sweep.function)
        for job in all_jobs():
            times["Job polls"][job.rows().model.__name__].measure(job._choose)
    return times
