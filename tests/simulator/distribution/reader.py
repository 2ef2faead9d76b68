"""A taxpayer that also reads its distribution feeds and manifests."""

from lxml import etree

from fiscal_project.simulator.schemas import Schema

from ..nfse.taxpayer import unzipped
from ..taxpayer import REASON, SOAP, Taxpayer, write

SERVICES = {"nfe": ("55", "NFeDistribuicaoDFe", "1.01"), "cte": ("57", "CTeDistribuicaoDFe", "1.00")}
SCHEMAS = {
    "nfe": Schema("nfe_dist_dfe/schemas/v1_0/retDistDFeInt_v1.01.xsd"),
    "cte": Schema("cte_dist_dfe/schemas/v1_0/retDistDFeInt_v1.00.xsd"),
    "resNFe": Schema("nfe_dist_dfe/schemas/v1_0/resNFe_v1.01.xsd"),
    "nfeProc": Schema("nfe/schemas/v4_0/procNFe_v4.00.xsd"),
    "procEventoNFe": Schema("nfe_evento_generico/schemas/v1_0/procEventoNFe_v1.00.xsd"),
    "cteProc": Schema("cte/schemas/v4_0/procCTe_v4.00.xsd"),
    "procEventoCTe": Schema("cte/schemas/v4_0/procEventoCTe_v4.00.xsd"),
}
CONFIRMED, AWARE, UNKNOWN, NOT_CARRIED_OUT = "210200", "210210", "210220", "210240"
DETAILS = {
    CONFIRMED: {"descEvento": "Confirmacao da Operacao"},
    AWARE: {"descEvento": "Ciencia da Operacao"},
    UNKNOWN: {"descEvento": "Desconhecimento da Operacao"},
    NOT_CARRIED_OUT: {"descEvento": "Operacao nao Realizada", "xJust": REASON},
}


class Page:
    def __init__(self, body):
        self.root = etree.fromstring(body).find(".//{*}retDistDFeInt")
        self.code, self.reason = int(self.root.findtext("{*}cStat")), self.root.findtext("{*}xMotivo")
        self.last, self.highest = (
            int(self.root.findtext(f"{{*}}{tag}", "-1")) for tag in ("ultNSU", "maxNSU")
        )
        zips = self.root.findall(".//{*}docZip")
        self.nsus = [int(item.get("NSU", 0)) for item in zips]
        self.schemas = [item.get("schema") for item in zips]
        self.texts = [unzipped(item.text) for item in zips]

    @property
    def documents(self):
        """Parsed, each valid against its schema."""
        roots = [etree.fromstring(xml) for xml in self.texts]
        for root in roots:
            error = SCHEMAS[etree.QName(root).localname].error(root)
            assert error is None, error
        return roots

    @property
    def kinds(self):
        """An event's type, or the root's name."""
        return [root.findtext(".//{*}tpEvento") or etree.QName(root).localname for root in self.documents]


class Reader(Taxpayer):
    def offer(self, role="carrier", **options):
        return self.control("POST", "/distribution", {"cnpj": self.cnpj, "role": role, **options})["keys"]

    def issuer_event(self, key, kind, status=200):
        return self.control("POST", "/distribution/events", {"key": key, "type": kind}, status)

    def state_of(self, stream="nfe"):
        return self.control("GET", f"/distribution?cnpj={self.cnpj}")[stream]

    def ask(self, query, stream="nfe", **changes):
        model, service, version = SERVICES[stream]
        namespace, method = f"http://www.portalfiscal.inf.br/{stream}", f"{stream}DistDFeInteresse"
        fields = write({"tpAmb": 2, "cUFAutor": self.code, "CNPJ": self.cnpj} | changes | query)
        payload = f'<distDFeInt xmlns="{namespace}" versao="{version}">{fields}</distDFeInt>'
        body = write({f'{method} xmlns="{namespace}/wsdl/{service}"': {f"{stream}DadosMsg": payload}})
        response = self.http.request(
            "POST",
            f"{self.simulator.tls_url}/sefaz/AN/{model}/{service}",
            body=f'<s:Envelope xmlns:s="{SOAP}"><s:Body>{body}</s:Body></s:Envelope>',
            headers={"Content-Type": f'application/soap+xml; action="{namespace}/wsdl/{service}/{method}"'},
        )
        page = Page(response.data)
        assert "consChNFe" in query or SCHEMAS[stream].error(page.root) is None
        return page

    def after(self, nsu, **options):
        return self.ask({"distNSU": {"ultNSU": f"{nsu:015}"}}, **options)

    def at(self, nsu, **options):
        return self.ask({"consNSU": {"NSU": f"{nsu:015}"}}, **options)

    def by_key(self, key, **options):
        return self.ask({"consChNFe": {"chNFe": key}}, **options)

    def manifest(self, key, kind, **options):
        return self.event(key, kind, DETAILS[kind], at="AN", **options).code
