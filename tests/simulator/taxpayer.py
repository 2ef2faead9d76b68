"""A minimal issuer for testing the simulator. It signs with xmlsec, so the verifier checks another's work."""

import base64
import hashlib
import itertools
import json
import ssl
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cache

import urllib3
import xmlsec
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import padding
from cryptography.hazmat.primitives.serialization import Encoding
from lxml import etree

from fiscal_project.simulator import states
from fiscal_project.simulator.identifiers import KeyParts, complete_cnpj
from fiscal_project.simulator.pki import generate_key
from fiscal_project.simulator.schemas import Schema, nfelib_folder

NFE = "http://www.portalfiscal.inf.br/nfe"
SOAP = "http://www.w3.org/2003/05/soap-envelope"
CPF = "11144477735"
REASON = "Justificativa com mais de quinze letras"
CSC = "CODIGO-DE-SEGURANCA-PARA-TESTES-0001"
QR_ADDRESSES = {
    "SP": (
        "https://www.homologacao.nfce.fazenda.sp.gov.br/qrcode",
        "https://www.homologacao.nfce.fazenda.sp.gov.br/consulta",
    ),
    "RS": ("https://www.sefaz.rs.gov.br/NFCE/NFCE-COM.aspx", "www.sefaz.rs.gov.br/nfce/consulta"),
}
METHODS = {
    "NFeAutorizacao4": "nfeAutorizacaoLote",
    "NFeConsultaProtocolo4": "nfeConsultaNF",
    "NFeStatusServico4": "nfeStatusServicoNF",
    "NFeRecepcaoEvento4": "nfeRecepcaoEvento",
    "NFeInutilizacao4": "nfeInutilizacaoNF",
}
ANSWER_SCHEMAS = {
    "retEnvEvento": Schema("nfe_evento_generico/schemas/v1_0/retEnvEvento_v1.00.xsd"),
    **{
        root: Schema(f"nfe/schemas/v4_0/{root}_v4.00.xsd")
        for root in ("retEnviNFe", "retConsSitNFe", "retConsStatServ", "retInutNFe")
    },
}
TOTALS = (
    "vBC vICMS vICMSDeson vFCP vBCST vST vFCPST vFCPSTRet vProd vFrete vSeg vDesc vII vIPI vIPIDevol vPIS"
)
TOTALS += " vCOFINS vOutro vNF"
DROP = object()

shared_key = cache(generate_key)
serial = itertools.count(1)


def now(**offset):
    return (datetime.now(UTC) + timedelta(**offset)).astimezone(states.BRASILIA).isoformat(timespec="seconds")


def write(tree):
    """Nested dicts as XML. A list repeats its tag, and a None only keeps a place for a change."""
    return "".join(
        f"<{tag}>{write(value) if isinstance(value, dict) else value}</{tag.split()[0]}>"
        for tag, values in tree.items()
        for value in (values if isinstance(values, list) else [values])
        if value is not None and value is not DROP
    )


def icms(base="20.00", rate="18.00", value="3.60"):
    return {"ICMS00": {"orig": 0, "CST": "00", "modBC": 3, "vBC": base, "pICMS": rate, "vICMS": value}}


@cache
def conditions_of_use():
    schema = etree.parse(nfelib_folder() / "nfe_evento_cce/schemas/v1_0/e110110_v1.00.xsd")
    return schema.find(".//{*}element[@name='xCondUso']//{*}enumeration").get("value")


@dataclass
class Signed:
    key: str
    xml: str


class Reply:
    """A SEFAZ answer, which must itself fit the official schema."""

    def __init__(self, response):
        assert response.status == 200, response.data
        self.raw = response.data
        self.root = etree.fromstring(self.raw).find("{*}Body")[0][0]
        assert ANSWER_SCHEMAS[etree.QName(self.root).localname].error(self.root) is None
        self.outer = int(self["cStat"])
        self.code = int(self.all("cStat")[-1]) if self.outer in (104, 128) else self.outer

    def __getitem__(self, tag):
        return self.root.findtext(f".//{{*}}{tag}")

    def all(self, tag):
        return [element.text for element in self.root.iter(f"{{*}}{tag}")]


class Taxpayer:
    def __init__(self, simulator, state, cnpj=None, **certificate):
        self.simulator = simulator
        self.state = state
        self.code = states.CODES[state]
        self.cnpj = cnpj or complete_cnpj(f"{70_000_000 + next(serial)}0001")
        self.identity = simulator.ca.identity(self.cnpj, "Loja de Teste", key=shared_key(), **certificate)
        path = simulator.data_dir / f"client-{next(serial)}.pem"
        path.write_bytes(self.identity.pem())
        self.context = ssl.create_default_context(cafile=simulator.root_path)
        self.context.verify_flags |= ssl.VERIFY_X509_STRICT
        self.context.load_cert_chain(path)
        self.http = urllib3.PoolManager(ssl_context=self.context, retries=False, timeout=30, maxsize=300)

    def close(self):
        self.http.clear()

    def control(self, method, path, body=None, status=200):
        response = self.http.request(method, self.simulator.control_url + path, json=body)
        assert response.status == status, response.data
        return json.loads(response.data)

    def fault(self, service, fault, **options):
        self.control("POST", "/faults", {"service": service, "fault": fault, **options})

    def documents(self):
        return self.control("GET", f"/documents?cnpj={self.cnpj}")

    def tree(self, model, number, emission):
        nfce = model == "65"
        city = f"{self.code}00000"
        address = {"xLgr": "Rua São João", "nro": "1", "xBairro": "Centro", "cMun": city, "xMun": "Cidade"}
        address |= {"UF": self.state, "CEP": "01001000"}
        contingency = emission != "1"
        person = len(self.cnpj) == 11
        product = "NOTA FISCAL EMITIDA EM AMBIENTE DE HOMOLOGACAO - SEM VALOR FISCAL"
        return {
            "ide": {
                "cUF": self.code, "cNF": "73910462", "natOp": "Venda", "mod": model,
                "serie": 920 if person else 1, "nNF": number, "dhEmi": now(), "dhSaiEnt": None, "tpNF": 1,
                "idDest": 1, "cMunFG": city, "tpImp": 4 if nfce else 1, "tpEmis": emission, "cDV": None,
                "tpAmb": 2, "finNFe": 1, "indFinal": 1, "indPres": 1, "indIntermed": None, "procEmi": 0,
                "verProc": "teste", "dhCont": now() if contingency else None,
                "xJust": REASON if contingency else None,
            },
            "emit": {
                "CPF" if person else "CNPJ": self.cnpj, "xNome": "Loja de Teste", "enderEmit": address,
                "IE": "110042490114", "CRT": 3,
            },
            "dest": None if nfce else {
                "CNPJ": None, "CPF": CPF, "xNome": "NF-E EMITIDA EM AMBIENTE DE HOMOLOGACAO - SEM VALOR FISCAL",
                "enderDest": dict(address), "indIEDest": 9,
            },
            "det": {
                "prod": {
                    "cProd": "P1", "cEAN": "SEM GTIN", "xProd": product, "NCM": "48202000", "CFOP": "5102",
                    "uCom": "UN", "qCom": "2", "vUnCom": "10.00", "vProd": "20.00", "cEANTrib": "SEM GTIN",
                    "uTrib": "UN", "qTrib": "2", "vUnTrib": "10.00", "vFrete": None, "vSeg": None,
                    "vDesc": None, "vOutro": None, "indTot": 1,
                },
                "imposto": {
                    "vTotTrib": None, "ICMS": icms(), "IPI": None, "PIS": {"PISNT": {"CST": "07"}},
                    "COFINS": {"COFINSNT": {"CST": "07"}}, "IBSCBS": None,
                },
            },
            "total": {
                "ICMSTot": dict.fromkeys(TOTALS.split(), "0.00")
                | {"vBC": "20.00", "vICMS": "3.60", "vProd": "20.00", "vNF": "20.00"},
            },
            "transp": {"modFrete": 9},
            "cobr": None,
            "pag": {"detPag": {"tPag": "01", "vPag": "20.00"}},
        }  # fmt: skip

    def note(self, changes=None, *, model="55", number=1, emission="1", key=None, qr=2, edit_qr=str, items=1):
        """`changes` maps paths such as `ide/tpAmb` to values; a value may be a function of the key."""
        tree = self.tree(model, number, emission)
        if items > 1:
            for tag, unit in {"vBC": 20, "vICMS": 3.6, "vProd": 20, "vNF": 20}.items():
                tree["total"]["ICMSTot"][tag] = f"{unit * items:.2f}"
            tree["pag"]["detPag"]["vPag"] = f"{20 * items}.00"
        late = {path: value for path, value in (changes or {}).items() if callable(value)}
        self._change(tree, changes or {})
        ide = tree["ide"]
        month = ide["dhEmi"][2:4] + ide["dhEmi"][5:7]
        issuer = tree["emit"].get("CNPJ", self.cnpj)
        parts = KeyParts(ide["cUF"], month, issuer, model, int(ide["serie"]), number, emission, ide["cNF"])
        key = key(parts.key) if key else parts.key
        ide["cDV"] = key[-1]
        self._change(tree, {path: value(key) for path, value in late.items()})
        lines = {f'det nItem="{position}"': tree["det"] for position in range(1, items + 1)}
        body = "".join(write(lines if tag == "det" else {tag: value}) for tag, value in tree.items())
        xml = self.sign(f'<NFe xmlns="{NFE}"><infNFe versao="4.00" Id="NFe{key}">{body}</infNFe></NFe>')
        if model == "65" and qr:
            code = self.qr_parameters(key, tree, xml, qr)
            address, by_key = QR_ADDRESSES[self.state]
            supplement = edit_qr(write({"infNFeSupl": {"qrCode": f"{address}?p={code}", "urlChave": by_key}}))
            xml = xml.replace("</infNFe>", f"</infNFe>{supplement}")
        return Signed(key, xml)

    def nfce(self, changes=None, **options):
        return self.note(changes, model="65", **options)

    @staticmethod
    def _change(tree, changes):
        for path, value in changes.items():
            *parents, tag = path.split("/")
            group = tree
            for parent in parents:
                group = group[parent]
            group[tag] = value

    def qr_parameters(self, key, tree, xml, version):
        text = f"{key}|{version}|2"
        offline = key[34] == "9"
        if offline:
            text += f"|{tree['ide']['dhEmi'][8:10]}|{tree['total']['ICMSTot']['vNF']}"
        if version == 2:
            digest = etree.fromstring(xml).findtext(".//{*}DigestValue")
            text += f"|{digest.encode().hex()}|1" if offline else "|1"
            return f"{text}|{hashlib.sha1((text + CSC).encode()).hexdigest().upper()}"
        if not offline:
            return text
        text += f"|2|{CPF}" if tree["dest"] else "||"
        signature = self.identity.key.sign(text.encode(), padding.PKCS1v15(), hashes.SHA1())
        return f"{text}|{base64.b64encode(signature).decode()}"

    def sign(self, xml):
        root = etree.fromstring(xml)
        transform = xmlsec.constants
        signature = xmlsec.template.create(root, transform.TransformInclC14N, transform.TransformRsaSha1)
        reference = xmlsec.template.add_reference(
            signature, transform.TransformSha1, uri=f"#{root[0].get('Id')}"
        )
        xmlsec.template.add_transform(reference, transform.TransformEnveloped)
        xmlsec.template.add_transform(reference, transform.TransformInclC14N)
        xmlsec.template.add_x509_data(xmlsec.template.ensure_key_info(signature))
        root.append(signature)
        root = etree.fromstring(etree.tostring(root).replace(b"\n", b""))
        xmlsec.tree.add_ids(root, ["Id"])
        context = xmlsec.SignatureContext()
        context.key = xmlsec.Key.from_memory(self.identity.pem(), transform.KeyDataFormatPem)
        certificate = self.identity.certificate.public_bytes(Encoding.PEM)
        context.key.load_cert_from_memory(certificate, transform.KeyDataFormatCertPem)
        context.sign(root[-1])
        return etree.tostring(root, encoding="unicode").replace("\n", "")

    def post(self, service, payload, model="55", at=None, edit=str, content_type=None, encoding="utf-8"):
        wsdl = f"{NFE}/wsdl/{service}"
        envelope = (
            f'<?xml version="1.0" encoding="{encoding}"?><s:Envelope xmlns:s="{SOAP}" xmlns:unused="urn:unused">'
            f'<s:Body><nfeDadosMsg xmlns="{wsdl}">{payload}</nfeDadosMsg></s:Body></s:Envelope>'
        )
        content_type = (
            content_type or f'application/soap+xml; charset=utf-8; action="{wsdl}/{METHODS[service]}"'
        )
        url = f"{self.simulator.tls_url}/sefaz/{at or states.home_authorizer(self.state, model)}/{model}/{service}"
        body = edit(envelope).encode(encoding)
        return self.http.request("POST", url, body=body, headers={"Content-Type": content_type})

    def post_notes(self, *notes, synchronous=1, **options):
        batch = f"<idLote>1</idLote><indSinc>{synchronous}</indSinc>{''.join(note.xml for note in notes)}"
        options.setdefault("model", notes[0].key[20:22])
        return self.post(
            "NFeAutorizacao4", f'<enviNFe xmlns="{NFE}" versao="4.00">{batch}</enviNFe>', **options
        )

    def send(self, *notes, **options):
        return Reply(self.post_notes(*notes, **options))

    def authorize(self, note, **options):
        """Returns the key and the protocol."""
        reply = self.send(note, **options)
        assert reply.code == 100, reply.all("xMotivo")
        return note.key, reply["nProt"]

    def query(self, key, **options):
        request = write({"tpAmb": 2, "xServ": "CONSULTAR", "chNFe": key})
        payload = f'<consSitNFe xmlns="{NFE}" versao="4.00">{request}</consSitNFe>'
        return Reply(self.post("NFeConsultaProtocolo4", payload, key[20:22], **options))

    def status(self, **options):
        request = write({"tpAmb": 2, "cUF": self.code, "xServ": "STATUS"})
        payload = f'<consStatServ xmlns="{NFE}" versao="4.00">{request}</consStatServ>'
        return Reply(self.post("NFeStatusServico4", payload, **options))

    def event(self, key, kind, detail, sequence=1, changes=None, identifier=None, **options):
        organ = "91" if options.get("at") == "AN" else key[:2]
        fields = {"cOrgao": organ, "tpAmb": 2, "CNPJ": self.cnpj, "chNFe": key, "dhEvento": now()}
        fields |= {
            "tpEvento": kind,
            "nSeqEvento": sequence,
            "verEvento": "1.00",
            'detEvento versao="1.00"': detail,
        }
        info = write(
            {f'infEvento Id="{identifier or f"ID{kind}{key}{sequence:02}"}"': fields | (changes or {})}
        )
        event = self.sign(f'<evento xmlns="{NFE}" versao="1.00">{info}</evento>')
        payload = f'<envEvento xmlns="{NFE}" versao="1.00"><idLote>7</idLote>{event}</envEvento>'
        return Reply(self.post("NFeRecepcaoEvento4", payload, key[20:22], **options))

    def cancel(self, key, protocol, reason=REASON, **options):
        return self.event(
            key, "110111", {"descEvento": "Cancelamento", "nProt": protocol, "xJust": reason}, **options
        )

    def correct(self, key, **options):
        detail = {"descEvento": "Carta de Correcao", "xCorrecao": REASON, "xCondUso": conditions_of_use()}
        return self.event(key, "110110", detail, **options)

    def replace(self, key, protocol, substitute):
        detail = {"descEvento": "Cancelamento por substituicao", "cOrgaoAutor": self.code, "tpAutor": 1}
        detail |= {"verAplic": "teste", "nProt": protocol, "xJust": REASON, "chNFeRef": substitute}
        return self.event(key, "110112", detail)

    def post_voiding(self, first, last, model="55", year=None, identifier=None, **options):
        year = year or now()[2:4]
        fields = {"tpAmb": 2, "xServ": "INUTILIZAR", "cUF": self.code, "ano": year, "CNPJ": self.cnpj}
        fields |= {"mod": model, "serie": 1, "nNFIni": first, "nNFFin": last, "xJust": REASON}
        identifier = identifier or f"ID{self.code}{year}{self.cnpj}{model}001{first:09}{last:09}"
        info = write({f'infInut Id="{identifier}"': fields})
        payload = self.sign(f'<inutNFe xmlns="{NFE}" versao="4.00">{info}</inutNFe>')
        return self.post("NFeInutilizacao4", payload, model, **options)

    def void(self, first, last, **options):
        return Reply(self.post_voiding(first, last, **options))
