"""Other pieces about one note, honest and not."""

import re

from lxml import etree

from accounts.companies.certificates import read_certificate
from issuance.authority.signing import Signer, digest_of

NAMESPACE = 'xmlns="http://www.portalfiscal.inf.br/nfe"'


def field(xml, tag):
    return re.search(f"<{tag}>([^<]*)", xml.decode())[1]


def summary_of(note):
    tags = ("chNFe", "CNPJ", "xNome", "IE", "dhEmi", "tpNF", "vNF", "digVal", "dhRecbto", "nProt")
    fields = "".join(f"<{tag}>{field(note, tag)}</{tag}>" for tag in tags)
    return f'<resNFe {NAMESPACE} versao="1.01">{fields}<cSitNFe>1</cSitNFe></resNFe>'.encode()


def event(note, event_type, sequence=1, second=0):
    """Unsigned."""
    about = f"<tpAmb>2</tpAmb><chNFe>{field(note, 'chNFe')}</chNFe><tpEvento>{event_type}</tpEvento>"
    tag = "xCorrecao" if event_type == "110110" else "xJust"
    return (
        f"<procEventoNFe {NAMESPACE}><evento><infEvento>{about}<nSeqEvento>{sequence}</nSeqEvento>"
        f"<detEvento><{tag}>Texto do evento {sequence}</{tag}></detEvento></infEvento></evento>"
        f"<retEvento><infEvento>{about}<cStat>135</cStat><nProt>8912700000000{second:02}</nProt>"
        f"<dhRegEvento>2027-01-02T10:00:{second:02}-03:00</dhRegEvento></infEvento></retEvento></procEventoNFe>"
    ).encode()


def tampered(note):
    return note.replace(b"<vNF>", b"<vNF>1")


def forged(note, cast, signer=None):
    """Altered, then signed again with a certificate that names the issuer, and given a matching protocol."""
    bare = etree.fromstring(
        re.search(rb"<NFe[ >].*</NFe>", tampered(note))[0].replace(b"<NFe>", f"<NFe {NAMESPACE}>".encode())
    )
    bare.remove(bare.find("{*}Signature"))
    certificate = read_certificate(*cast.pfx(signer or field(note, "CNPJ")))
    signed = Signer.from_pem(certificate.pem).sign(bare, bare[0].get("Id"))
    protocol = re.search(rb"<protNFe.*</protNFe>", note)[0].decode()
    protocol = protocol.replace(field(note, "digVal"), digest_of(signed))
    return f"<nfeProc {NAMESPACE}>{etree.tostring(signed).decode()}{protocol}</nfeProc>".encode()
