"""The simulator's distribution, and what Carimbo made of it."""

from accounts.models import Alarm
from dfe_sync.models import Received
from dfe_sync.streams.status import status_of
from issuance.layouts import keys


class Feeds:
    def __init__(self, authority):
        self.authority = authority
        self.before = authority.get("/stats")["answers"]

    def offer(self, company, count=1, role="carrier", **options):
        return self.authority.post("/distribution", cnpj=company.tax_id, role=role, count=count, **options)[
            "keys"
        ]

    def offer_summaries(self, company, count):
        """Many NSUs at little cost: nothing is signed."""
        made = [summary(number, company.tax_id[:8]) for number in range(1, count + 1)]
        self.authority.post("/distribution", cnpj=company.tax_id, xml=[xml for _, xml in made])
        return [key for key, _ in made]

    def event(self, key, kind):
        self.authority.post("/distribution/events", key=key, type=kind)

    def xml(self, key):
        url = f"{self.authority.simulator.control_url}/distribution/xml"
        return self.authority.session.get(url, params={"key": key}).content

    def answers(self, *codes):
        """How often these were given during this test."""
        return sum(self.authority.answers(code) - self.before.get(str(code), 0) for code in codes)


def made_up_key(number, code="12345678"):
    start = f"3527011144477700016155001{number:09}1{code}"
    return start + keys.check_digit(start)


def summary(number, code="12345678"):
    key = made_up_key(number, code)
    return key, (
        f'<resNFe xmlns="http://www.portalfiscal.inf.br/nfe" versao="1.01"><chNFe>{key}</chNFe>'
        "<CNPJ>11444777000161</CNPJ><xNome>Fornecedor de Teste</xNome><IE>110042490114</IE>"
        "<dhEmi>2027-01-02T10:00:00-03:00</dhEmi><tpNF>1</tpNF><vNF>10.00</vNF><digVal>AAAA</digVal>"
        "<dhRecbto>2027-01-02T10:00:01-03:00</dhRecbto><nProt>135270000000001</nProt><cSitNFe>1</cSitNFe></resNFe>"
    )


def records(company):
    return Received.objects.filter(profile=company.profile)


def stored_keys(company):
    return sorted(records(company).values_list("key", flat=True))


def status(company, service="nfe"):
    company.profile.refresh_from_db()
    return next(each for each in status_of(company.profile) if each.service == service)


def open_alarms():
    return sorted(Alarm.objects.filter(resolved_at=None).values_list("kind", flat=True))
