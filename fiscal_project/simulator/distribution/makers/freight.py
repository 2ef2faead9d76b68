"""CT-e of made-up road freight, and their cancellation."""

import time
from decimal import Decimal
from random import Random

from ...host import Host
from ...identifiers import KeyParts
from ...markup import tags
from ...nfse.values import percent
from ...states import timestamp
from ..routing import CANCELLATION
from ..service import CTE
from .cast import CARRIERS, TRADERS, Company, identity_of, signed
from .goods import PRODUCTS, new_key, new_protocol


def _address(tag: str, company: Company) -> str:
    city = company.city
    return f"<{tag}>{company.street}{tags(cMun=city.code, xMun=city.name, CEP=city.postcode, UF=city.state)}</{tag}>"


def _party(tag: str, address_tag: str, company: Company, extra: str = "") -> str:
    names = tags(IE=company.registration, xNome=company.name)
    return f"<{tag}>{company.tag}{names}{_address(address_tag, company)}{extra}</{tag}>"


def make_waybill(host: Host, random: Random, party: Company, role: str) -> tuple[str, bytes]:
    """The key and cteProc. As `carrier`, the party takes the load over from the issuer (`receb`)."""
    issuer = random.choice(CARRIERS)
    sender, recipient = random.sample(TRADERS, 2)
    if role == "recipient":
        recipient = party
    issued = timestamp(at=time.time() - random.randint(60, 3600))
    parts = new_key(host, random, issuer, "57", issued)
    key, start, end = parts.key, sender.city, recipient.city
    freight, cargo = (Decimal(random.randint(8_000, top)).scaleb(-2) for top in (400_000, 9_000_000))
    carried = KeyParts(sender.state_code, parts.month, sender.cnpj, "55", 2, parts.number, "1", parts.random)
    identification = tags(
        cUF=parts.state, cCT=parts.random, CFOP=5353 if start.state == end.state else 6353,
        natOp="Transporte rodoviário de cargas", mod=57, serie=1, nCT=parts.number, dhEmi=issued, tpImp=1,
        tpEmis=1, cDV=key[43], tpAmb=2, tpCTe=0, procEmi=0, verProc="simulador",
        cMunEnv=issuer.city.code, xMunEnv=issuer.city.name, UFEnv=issuer.city.state, modal="01", tpServ=0,
        cMunIni=start.code, xMunIni=start.name, UFIni=start.state,
        cMunFim=end.code, xMunFim=end.name, UFFim=end.state, retira=1, indIEToma=1,
    )  # fmt: skip
    icms = tags(CST="00", vBC=freight, pICMS="12.00", vICMS=percent(freight, Decimal(12)))
    quantity = tags(cUnid="01", tpMed="PESO BRUTO", qCarga=f"{random.randint(5, 9000)}.0000")
    content = (
        f'<infCte Id="CTe{key}" versao="4.00">'
        f"<ide>{identification}<toma3>{tags(toma=random.choice((0, 3)))}</toma3></ide>"
        f"{_party('emit', 'enderEmit', issuer, tags(CRT=3))}{_party('rem', 'enderReme', sender)}"
        f"{_party('receb', 'enderReceb', party) if role == 'carrier' else ''}"
        f"{_party('dest', 'enderDest', recipient)}<vPrest>{tags(vTPrest=freight, vRec=freight)}</vPrest>"
        f"<imp><ICMS><ICMS00>{icms}</ICMS00></ICMS></imp><infCTeNorm>"
        f"<infCarga>{tags(vCarga=cargo, proPred=random.choice(PRODUCTS)[0])}<infQ>{quantity}</infQ></infCarga>"
        f"<infDoc><infNFe>{tags(chave=carried.key)}</infNFe></infDoc>"
        '<infModal versaoModal="4.00"><rodo><RNTRC>12345678</RNTRC></rodo></infModal></infCTeNorm></infCte>'
    )
    xml, digest = signed(f'<CTe xmlns="{CTE}">', content, identity_of(host.ca, issuer.cnpj))
    receipt = tags(
        tpAmb=2, verAplic="SIMULADOR", chCTe=key, dhRecbto=timestamp(), nProt=new_protocol(host, parts.state),
        digVal=digest, cStat=100, xMotivo="Autorizado o uso do CT-e",
    )  # fmt: skip
    receipt = f'<protCTe versao="4.00"><infProt>{receipt}</infProt></protCTe>'
    return key, f'<cteProc versao="4.00" xmlns="{CTE}">{xml}{receipt}</cteProc>'.encode()


def make_cancellation(host: Host, key: str, protocol: str) -> bytes:
    state_code, author, now = key[:2], key[6:20], timestamp()
    head = tags(
        cOrgao=state_code, tpAmb=2, CNPJ=author, chCTe=key, dhEvento=now, tpEvento=CANCELLATION, nSeqEvento=1
    )
    detail = tags(descEvento="Cancelamento", nProt=protocol, xJust="Frete desfeito antes da coleta")
    content = (
        f'<infEvento Id="ID{CANCELLATION}{key}001">{head}'
        f'<detEvento versaoEvento="4.00"><evCancCTe>{detail}</evCancCTe></detEvento></infEvento>'
    )
    xml, _ = signed(f'<eventoCTe versao="4.00" xmlns="{CTE}">', content, identity_of(host.ca, author))
    receipt = tags(
        tpAmb=2, verAplic="SIMULADOR", cOrgao=state_code, cStat=135,
        xMotivo="Evento registrado e vinculado a CT-e", chCTe=key, tpEvento=CANCELLATION,
        xEvento="Cancelamento", nSeqEvento=1, dhRegEvento=now, nProt=new_protocol(host, state_code),
    )  # fmt: skip
    receipt = f'<retEventoCTe versao="4.00"><infEvento>{receipt}</infEvento></retEventoCTe>'
    return f'<procEventoCTe versao="4.00" xmlns="{CTE}">{xml}{receipt}</procEventoCTe>'.encode()
