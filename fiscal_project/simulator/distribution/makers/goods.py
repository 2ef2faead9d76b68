"""NF-e of made-up sales, and their issuers' events."""

import time
from decimal import Decimal
from random import Random

from ...host import Host
from ...identifiers import KeyParts
from ...markup import tags
from ...nfse.documents import taxpayer_tag
from ...nfse.values import percent
from ...records import NFE, Event, Note
from ...states import home_authorizer, timestamp
from ..routing import CANCELLATION
from .cast import CARRIERS, CITIES, HOMOLOGATION_NAME, TRADERS, City, Company, identity_of, signed, street

# Name, NCM, unit and kilograms a unit.
PRODUCTS = [
    ("Café torrado em grãos 1 kg", "09012100", "PCT", "1.000"),
    ('Parafuso sextavado 1/4" x 2" aço', "73181500", "CX", "2.400"),
    ("Papel A4 75 g/m² resma", "48025610", "RS", "2.340"),
    ("Óleo lubrificante 20 L", "27101932", "BD", "18.000"),
    ("Cabo flexível 2,5 mm² rolo", "85444900", "RL", "3.100"),
    ("Tinta acrílica branca 18 L", "32091010", "LT", "24.500"),
    ("Açúcar cristal 5 kg", "17019900", "PCT", "5.000"),
    ("Pneu 295/80 R22.5", "40112090", "UN", "61.000"),
    ("Copo P&B descartável 200 ml", "39241000", "CX", "4.200"),
    ("Monitor LED 24 polegadas", "85285200", "UN", "3.800"),
]
PACKAGING = ["CAIXA", "PALETE", "FARDO", "ENGRADADO"]
CONDITIONS_OF_USE = (
    "A Carta de Correcao e disciplinada pelo paragrafo 1o-A do art. 7o do Convenio S/N, de 15 de dezembro de "
    "1970 e pode ser utilizada para regularizacao de erro ocorrido na emissao de documento fiscal, desde que "
    "o erro nao esteja relacionado com: I - as variaveis que determinam o valor do imposto tais como: base "
    "de calculo, aliquota, diferenca de preco, quantidade, valor da operacao ou da prestacao; II - a correcao "
    "de dados cadastrais que implique mudanca do remetente ou do destinatario; III - a data de emissao ou de "
    "saida."
)
ZERO = "0.00"


def new_protocol(host: Host, state_code: str) -> str:
    return f"1{state_code}{timestamp()[2:4]}{host.ledger.next('protocol'):010}"


def new_key(host: Host, random: Random, issuer: Company, model: str, issued: str) -> KeyParts:
    number = host.ledger.next(f"made/{model}/{issuer.cnpj}")
    code = str(random.randrange(10**7, 10**8))
    return KeyParts(issuer.state_code, issued[2:4] + issued[5:7], issuer.cnpj, model, 1, number, "1", code)


def make_note(host: Host, random: Random, party: Company, role: str) -> Note:
    """A sale in which `party` is the carrier or the recipient."""
    issuer, recipient = random.sample([trader for trader in TRADERS if trader.cnpj != party.cnpj], 2)
    recipient, carrier = (recipient, party) if role == "carrier" else (party, random.choice(CARRIERS))
    now = time.time()
    parts = new_key(host, random, issuer, "55", issued := timestamp(at=now - random.randint(60, 3600)))
    key = parts.key
    interstate = issuer.city.state != recipient.city.state
    lines, total, icms, weight = _lines(random, interstate)
    identification = tags(
        cUF=parts.state, cNF=parts.random, natOp="Venda de mercadoria", mod=55, serie=1, nNF=parts.number,
        dhEmi=issued, tpNF=1, idDest=1 + interstate, cMunFG=issuer.city.code, tpImp=1, tpEmis=1, cDV=key[43],
        tpAmb=2, finNFe=1, indFinal=0, indPres=9, indIntermed=0, procEmi=0, verProc="simulador",
    )  # fmt: skip
    totals = tags(
        vBC=total, vICMS=icms, vICMSDeson=ZERO, vFCP=ZERO, vBCST=ZERO, vST=ZERO, vFCPST=ZERO, vFCPSTRet=ZERO,
        vProd=total, vFrete=ZERO, vSeg=ZERO, vDesc=ZERO, vII=ZERO, vIPI=ZERO, vIPIDevol=ZERO, vPIS=ZERO,
        vCOFINS=ZERO, vOutro=ZERO, vNF=total,
    )  # fmt: skip
    content = (
        f'<infNFe Id="NFe{key}" versao="4.00"><ide>{identification}</ide>'
        f"<emit>{issuer.tag}{tags(xNome=issuer.name)}<enderEmit>{issuer.street}{_city(issuer.city)}</enderEmit>"
        f"{tags(IE=issuer.registration, CRT=3)}</emit>"
        f"<dest>{recipient.tag}{tags(xNome=HOMOLOGATION_NAME)}"
        f"<enderDest>{recipient.street}{_city(recipient.city)}</enderDest>"
        f"{tags(indIEDest=1, IE=recipient.registration)}</dest>"
        f"{_place(random, 'retirada', issuer)}{_place(random, 'entrega', recipient)}{lines}"
        f"<total><ICMSTot>{totals}</ICMSTot></total><transp>{_transport(random, carrier, weight)}</transp>"
        f"<pag><detPag>{tags(tPag=15, vPag=total)}</detPag></pag>"
        f"<infAdic>{tags(infCpl=f'Pedido {random.randint(1000, 99999)}. Sem valor fiscal.')}</infAdic></infNFe>"
    )
    xml, digest = signed(f'<NFe xmlns="{NFE}">', content, identity_of(host.ca, issuer.cnpj))
    authorizer, protocol = home_authorizer(issuer.city.state, "55"), new_protocol(host, parts.state)
    receipt = tags(
        tpAmb=2, verAplic=f"{authorizer}_SIMULADOR", chNFe=key, dhRecbto=timestamp(authorizer, now),
        nProt=protocol, digVal=digest, cStat=100, xMotivo="Autorizado o uso da NF-e",
    )  # fmt: skip
    receipt = f'<protNFe versao="4.00"><infProt>{receipt}</infProt></protNFe>'
    return Note(key, authorizer, str(total), protocol, now, receipt.encode(), xml.encode())


def _city(city: City) -> str:
    return tags(cMun=city.code, xMun=city.name, UF=city.state, CEP=city.postcode, cPais=1058, xPais="Brasil")


def _place(random: Random, tag: str, owner: Company) -> str:
    """Half of the notes name a pick-up place, and half a delivery place, in the owner's state."""
    if random.random() < 0.5:
        return ""
    city = random.choice([city for city in CITIES if city.state == owner.city.state])
    return f"<{tag}>{owner.tag}{tags(xNome=f'Depósito {city.name}')}{street(random)}{_city(city)}</{tag}>"


def _lines(random: Random, interstate: bool) -> tuple[str, Decimal, Decimal, Decimal]:
    """The items, with their total, ICMS and net weight."""
    rate = Decimal("12.00" if interstate else "18.00")
    lines, total, icms, weight = "", Decimal(0), Decimal(0), Decimal(0)
    for position in range(1, random.choice((1, 2, 3, 5, 5, 8, 14)) + 1):
        index = random.randrange(len(PRODUCTS))
        name, ncm, unit, kilograms = PRODUCTS[index]
        quantity, price = random.randint(1, 120), Decimal(random.randint(150, 90000)).scaleb(-2)
        value = quantity * price
        tax = percent(value, rate)
        lines += (
            f'<det nItem="{position}"><prod><cProd>P{index:04}</cProd><cEAN>SEM GTIN</cEAN>{tags(xProd=name)}'
            f"<NCM>{ncm}</NCM><CFOP>{6102 if interstate else 5102}</CFOP><uCom>{unit}</uCom>"
            f"<qCom>{quantity}.0000</qCom><vUnCom>{price}</vUnCom><vProd>{value}</vProd>"
            f"<cEANTrib>SEM GTIN</cEANTrib><uTrib>{unit}</uTrib><qTrib>{quantity}.0000</qTrib>"
            f"<vUnTrib>{price}</vUnTrib><indTot>1</indTot></prod>"
            f"<imposto><ICMS><ICMS00><orig>0</orig><CST>00</CST><modBC>3</modBC><vBC>{value}</vBC>"
            f"<pICMS>{rate}</pICMS><vICMS>{tax}</vICMS></ICMS00></ICMS><PIS><PISNT><CST>07</CST></PISNT></PIS>"
            "<COFINS><COFINSNT><CST>07</CST></COFINSNT></COFINS></imposto></det>"
        )
        total, icms, weight = total + value, icms + tax, weight + quantity * Decimal(kilograms)
    return lines, total, icms, weight


def _transport(random: Random, carrier: Company, weight: Decimal) -> str:
    details = tags(xNome=carrier.name, IE=carrier.registration, xMun=carrier.city.name, UF=carrier.city.state)
    first = (weight * Decimal("0.6")).quantize(weight)
    volumes = "".join(
        f"<vol>{tags(qVol=random.randint(1, 40), esp=random.choice(PACKAGING), pesoL=net, pesoB=net + 2)}</vol>"
        for net in random.choice(([weight], [weight], [first, weight - first]))
    )
    return f"{tags(modFrete=random.randint(0, 1))}<transporta>{carrier.tag}{details}</transporta>{volumes}"


def make_event(host: Host, note: Note, kind: str, sequence: int) -> Event:
    """The issuer's cancellation or correction letter, already registered."""
    author, state_code, now = KeyParts.of(note.key).issuer, note.key[:2], timestamp(note.authorizer)
    if kind == CANCELLATION:
        name, fields = "Cancelamento", tags(nProt=note.protocol, xJust="Venda desfeita antes da coleta")
    else:
        correction = f"Correção {sequence}: a entrega é na doca {sequence + 1}"
        name, fields = "Carta de Correcao", tags(xCorrecao=correction, xCondUso=CONDITIONS_OF_USE)
    content = (
        f'<infEvento Id="ID{kind}{note.key}{sequence:02}">{tags(cOrgao=state_code, tpAmb=2)}{taxpayer_tag(author)}'
        f"{tags(chNFe=note.key, dhEvento=now, tpEvento=kind, nSeqEvento=sequence, verEvento='1.00')}"
        f'<detEvento versao="1.00">{tags(descEvento=name)}{fields}</detEvento></infEvento>'
    )
    xml, _ = signed(f'<evento versao="1.00" xmlns="{NFE}">', content, identity_of(host.ca, author))
    protocol = new_protocol(host, state_code)
    receipt = tags(
        tpAmb=2, verAplic=f"{note.authorizer}_SIMULADOR", cOrgao=state_code, cStat=135,
        xMotivo="Evento registrado e vinculado a NF-e", chNFe=note.key, tpEvento=kind, xEvento=name,
        nSeqEvento=sequence, dhRegEvento=now, nProt=protocol,
    )  # fmt: skip
    receipt = f'<retEvento versao="1.00"><infEvento>{receipt}</infEvento></retEvento>'
    return Event(
        note.key,
        kind,
        sequence,
        author,
        note.authorizer,
        protocol,
        time.time(),
        receipt.encode(),
        xml.encode(),
    )
