"""DPS and event requests written out by hand, and a provider that sends them."""

import itertools
from datetime import datetime, timedelta

from lxml import etree

from fiscal_project.simulator.states import BRASILIA

from .taxpayer import DECLARATION, SHA256, Taxpayer, unzipped, zipped

NS = "http://www.sped.fazenda.gov.br/nfse"
CURITIBA, SAO_PAULO = "4106902", "3550308"


def regime(option, assessment="", special="0"):
    inner = assessment and f"<regApTribSN>{assessment}</regApTribSN>"
    return f"<opSimpNac>{option}</opSimpNac>{inner}<regEspTrib>{special}</regEspTrib>"


def iss(taxation=1, withholder=1, rate="", extra=""):
    rate = rate and f"<pAliq>{rate}</pAliq>"
    return f"<tribISSQN>{taxation}</tribISSQN>{extra}<tpRetISSQN>{withholder}</tpRetISSQN>{rate}"


ADDRESS = (
    f"<end><endNac><cMun>{CURITIBA}</cMun><CEP>80010000</CEP></endNac>"
    "<xLgr>Rua A</xLgr><nro>1</nro><xBairro>Centro</xBairro></end>"
)


def taker(tax_id="11444777000161", address=ADDRESS):
    tag = "CPF" if len(tax_id) == 11 else "CNPJ"
    return f"<toma><{tag}>{tax_id}</{tag}><xNome>Cliente Ltda</xNome>{address}</toma>"


PERCENTAGES = (
    "<pTotTrib><pTotTribFed>13.45</pTotTribFed><pTotTribEst>0.00</pTotTribEst>"
    "<pTotTribMun>5.00</pTotTribMun></pTotTrib>"
)
UNDECLARED, SIMPLES_RATE = "<indTotTrib>0</indTotTrib>", "<pTotTribSN>6.00</pTotTribSN>"
MEI = {"regime": regime(2), "total_taxes": UNDECLARED}
SIMPLES = {"regime": regime(3, 1), "total_taxes": SIMPLES_RATE}
CLASS = "<CST>000</CST><cClassTrib>000001</cClassTrib>"
REFORM = {
    "A": "<IBSCBS><finNFSe>0</finNFSe><cIndOp>100301</cIndOp><indDest>0</indDest>"
    f"<valores><trib><gIBSCBS>{CLASS}</gIBSCBS></trib></valores></IBSCBS>",
    "B": f"<IBSCBS><cIndOp>100301</cIndOp><valores><trib>{CLASS}</trib></valores></IBSCBS>",
}
DEFAULTS = {
    "layout": "B", "environment": 2, "series": "1", "city": CURITIBA, "substitution": "", "provider_extra": "",
    "regime": regime(1), "taker": taker(), "service": "010101", "nbs": "", "service_extra": "",
    "value": "1000.00", "adjustments": "", "iss": iss(), "federal": "", "total_taxes": PERCENTAGES, "reform": "",
}  # fmt: skip


def now(seconds=0):
    return (datetime.now(BRASILIA) + timedelta(seconds=seconds)).isoformat(timespec="seconds")


class Provider(Taxpayer):
    numbers = itertools.count(1)

    def dps_id(self, number, series="1", city=CURITIBA):
        return f"DPS{city}2{self.cnpj}{series:0>5}{number:015}"

    def dps(self, **changes):
        """A normal-regime DPS in layout B, unless told otherwise."""
        d = {**DEFAULTS, "number": next(self.numbers), "issued": now(), **changes}
        is_b = d["layout"] == "B"
        described = ["<xDescServ>Serviço de exemplo</xDescServ>", d["nbs"] and f"<cNBS>{d['nbs']}</cNBS>"]
        identifier = d.get("id") or self.dps_id(d["number"], d["series"], d["city"])
        return (
            f'<DPS xmlns="{NS}" versao="1.01"><infDPS Id="{identifier}">'
            f"<tpAmb>{d['environment']}</tpAmb><dhEmi>{d['issued']}</dhEmi><verAplic>teste</verAplic>"
            f"<serie>{d['series']}</serie><nDPS>{d['number']}</nDPS>"
            f"<dCompet>{d.get('competence', d['issued'][:10])}</dCompet><tpEmit>1</tpEmit>"
            f"{'<finNFSe>0</finNFSe>' * is_b}<cLocEmi>{d['city']}</cLocEmi>{d['substitution']}"
            f"<prest><CNPJ>{self.cnpj}</CNPJ>{d['provider_extra']}<regTrib>{d['regime']}</regTrib></prest>"
            f"{d['taker']}{'<indDest>0</indDest>' * is_b}"
            f"<serv><locPrest><cLocPrestacao>{d.get('place', d['city'])}</cLocPrestacao></locPrest>"
            f"<cServ><cTribNac>{d['service']}</cTribNac>{''.join(described[:: -1 if is_b else 1])}</cServ>"
            f"{d['service_extra']}</serv>"
            f"<valores><vServPrest><vServ>{d['value']}</vServ></vServPrest>{d['adjustments']}"
            f"<trib><tribMun>{d['iss']}</tribMun>{d['federal']}<totTrib>{d['total_taxes']}</totTrib></trib>"
            f"</valores>{d['reform']}</infDPS></DPS>"
        )

    def post(self, xml):
        return self.call("POST", "/SefinNacional/nfse", json={"dpsXmlGZipB64": zipped(xml)})

    def send(self, profile=SHA256, **changes):
        return self.post(DECLARATION + self.sign(self.dps(**changes), profile))

    def issue(self, **changes):
        """The key and the parsed NFS-e."""
        response = self.send(**changes)
        assert response.status_code == 201, response.text
        body = response.json()
        return body["chaveAcesso"], etree.fromstring(unzipped(body["nfseXmlGZipB64"]))

    def event(self, key, kind="101101", at=None, environment=2, author=None):
        reason = "<cMotivo>1</cMotivo><xMotivo>Valor informado errado</xMotivo>"
        detail = {
            "101101": f"<xDesc>Cancelamento de NFS-e</xDesc>{reason}",
            "101103": f"<xDesc>Solicitação de Análise Fiscal para Cancelamento de NFS-e</xDesc>{reason}",
            "203202": "<xDesc>Manifestação de NFS-e - Confirmação do Tomador</xDesc>",
        }[kind]
        xml = (
            f'<pedRegEvento xmlns="{NS}" versao="1.01"><infPedReg Id="PRE{key}{kind}">'
            f"<tpAmb>{environment}</tpAmb><verAplic>teste</verAplic><dhEvento>{at or now()}</dhEvento>"
            f"<CNPJAutor>{author or self.cnpj}</CNPJAutor><chNFSe>{key}</chNFSe>"
            f"<e{kind}>{detail}</e{kind}></infPedReg></pedRegEvento>"
        )
        body = {"pedidoRegistroEventoXmlGZipB64": zipped(DECLARATION + self.sign(xml))}
        return self.call("POST", f"/SefinNacional/nfse/{key}/eventos", json=body)


def verdict(response):
    """`ok`, or the one error code of an issue or of an event."""
    if response.status_code == 201:
        return "ok"
    body = response.json()
    [code] = [e["Codigo"] for e in body["erros"]] if "erros" in body else [e["codigo"] for e in body["erro"]]
    return code
