"""NFS-e of made-up services, in the layout that Sefin is playing."""

from decimal import Decimal
from random import Random

from ...markup import parse, tags
from ...nfse import signing
from ...nfse.fields import Fields
from ...nfse.sefin import Sefin
from ...nfse.store import ServiceNote
from ...states import timestamp
from .cast import PROVIDERS, Company, identity_of

SERVICES = [
    ("010701", "Suporte técnico em informática"),
    ("140101", "Manutenção preventiva de veículos"),
    ("171901", "Honorários de contabilidade"),
    ("110401", "Armazenagem e movimentação de cargas"),
]


def make_service_note(sefin: Sefin, random: Random, taker: Company) -> ServiceNote:
    provider, (code, description) = random.choice(PROVIDERS), random.choice(SERVICES)
    number, city, now = sefin.host.ledger.next(f"made/dps/{provider.cnpj}"), provider.city.code, timestamp()
    layout_b = sefin.host.settings["nfse_layout"] == "B"
    head = tags(
        tpAmb=2, dhEmi=now, verAplic="simulador", serie=1, nDPS=number, dCompet=now[:10], tpEmit=1,
        finNFSe=0 if layout_b else None, cLocEmi=city,
    )  # fmt: skip
    address = f"<endNac>{tags(cMun=taker.city.code, CEP=taker.city.postcode)}</endNac>{taker.street}"
    content = (
        f'<infDPS Id="DPS{city}2{provider.cnpj}00001{number:015}">{head}'
        f"<prest>{provider.tag}<regTrib>{tags(opSimpNac=1, regEspTrib=0)}</regTrib></prest>"
        f"<toma>{taker.tag}{tags(xNome=taker.name)}<end>{address}</end></toma>"
        f"{tags(indDest=0 if layout_b else None)}<serv><locPrest>{tags(cLocPrestacao=city)}</locPrest>"
        f"<cServ>{tags(cTribNac=code, xDescServ=description)}</cServ></serv>"
        f"<valores><vServPrest>{tags(vServ=Decimal(random.randint(5_000, 2_000_000)).scaleb(-2))}</vServPrest>"
        f"<trib><tribMun>{tags(tribISSQN=1, tpRetISSQN=random.choice((1, 1, 2)))}</tribMun><totTrib><pTotTrib>"
        f"{tags(pTotTribFed='13.45', pTotTribEst='0.00', pTotTribMun='5.00')}</pTotTrib></totTrib></trib>"
        "</valores></infDPS>"
    )
    dps = parse(signing.seal("DPS", content, identity_of(sefin.host.ca, provider.cnpj)))
    return sefin.write_note(Fields(dps[0]), provider.name)
