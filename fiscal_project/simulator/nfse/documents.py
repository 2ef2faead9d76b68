"""The content of the NFS-e and of the events that Sefin writes."""

from decimal import Decimal

from lxml import etree

from ..markup import serialize, tags
from ..states import STATES, timestamp
from .fields import Fields
from .layouts import Layout
from .municipalities import iss_municipality, name_of
from .rules import OPERATIONS_LOCATED_AT_TAKER
from .values import ISS, MEI, REGIME, ZERO, Amounts, percent, tax_class

APPLICATION = "SefinNacional_1.6.0"
UNTAXED_SITUATIONS = ("400", "410")  # exemption; immunity or no incidence


def money(amount: Decimal | None) -> str | None:
    return None if amount is None else f"{amount:.2f}"


def status_of(dps: Fields) -> str:
    return "107" if dps[f"{REGIME}/opSimpNac"] == MEI else "100"


def taxpayer_tag(tax_id: str, suffix: str = "") -> str:
    return tags(**{("CPF" if len(tax_id) == 11 else "CNPJ") + suffix: tax_id})


def note_content(
    key: str, dps: Fields, provider_name: str, amounts: Amounts, layout: Layout, rates: dict[str, str]
) -> str:
    city, number = dps["cLocEmi"], int(key[23:36])
    place = dps["serv/locPrest/cLocPrestacao"]
    taxed_in = iss_municipality(dps) if dps[f"{ISS}/tribISSQN"] == "1" else ""
    head = tags(
        xLocEmi=name_of(city),
        xLocPrestacao=name_of(place) if place else dps["serv/locPrest/cPaisPrestacao"],
        nNFSe=number,
        cLocIncid=taxed_in,
        xLocIncid=taxed_in and name_of(taxed_in),
        xTribNac=f"Serviço {dps['serv/cServ/cTribNac']} da lista nacional",
        verAplic=APPLICATION,
        ambGer=2,
        tpEmis=1,
        procEmi=1,
        cStat=status_of(dps),
        dhProc=timestamp(),
        nDFSe=number,
    )
    # The real address comes from the CNPJ register, which the simulator lacks.
    address = tags(xLgr="Rua de Teste", nro=1, xBairro="Centro", cMun=city, UF=STATES[city[:2]], CEP="0" * 8)
    issuer = (
        taxpayer_tag(dps.tax_id("prest"))
        + tags(IM=dps["prest/IM"], xNome=provider_name)
        + f"<enderNac>{address}</enderNac>"
        + tags(fone=dps["prest/fone"], email=dps["prest/email"])
    )
    values = tags(
        **{layout.deductions_tag: money(amounts.deductions or None)},
        vCalcBM=money(amounts.benefit or None),
        vBC=money(amounts.iss_base),
        pAliqAplic=money(amounts.iss_rate),
        vISSQN=money(amounts.iss),
        vTotalRet=money(amounts.withheld or None),
        vLiq=money(amounts.net),
    )
    reform = _ibs_cbs(dps, amounts, layout, rates) if "IBSCBS" in dps else ""
    return (
        f'<infNFSe Id="NFS{key}">{head}<emit>{issuer}</emit><valores>{values}</valores>{reform}'
        f"{_whole(dps.element)}</infNFSe>"
    )


def _ibs_cbs(dps: Fields, amounts: Amounts, layout: Layout, rates: dict[str, str]) -> str:
    at_taker = dps["IBSCBS/cIndOp"] in OPERATIONS_LOCATED_AT_TAKER and dps["toma/end/endNac/cMun"]
    place = at_taker or dps["serv/locPrest/cLocPrestacao"] or dps["cLocEmi"]
    untaxed = tax_class(dps)[0] in UNTAXED_SITUATIONS
    state, city, federal = (ZERO if untaxed else Decimal(rates[n]) for n in ("ibs_state", "ibs_city", "cbs"))
    ibs_state, ibs_city, cbs = (percent(amounts.ibs_cbs_base, rate) for rate in (state, city, federal))
    # From 2027 the new taxes are charged on top of the price.
    total = amounts.net + (ibs_state + ibs_city + cbs if dps["dCompet"] >= "2027" else ZERO)
    base = tags(
        vBC=money(amounts.ibs_cbs_base), **{layout.reimbursements_tag: money(amounts.reimbursements or None)}
    )
    return (
        f"<IBSCBS>{tags(cLocalidadeIncid=place, xLocalidadeIncid=name_of(place))}<valores>{base}"
        f"<uf>{tags(pIBSUF=money(state), pAliqEfetUF=money(state))}</uf>"
        f"<mun>{tags(pIBSMun=money(city), pAliqEfetMun=money(city))}</mun>"
        f"<fed>{tags(pCBS=money(federal), pAliqEfetCBS=money(federal))}</fed></valores>"
        f"<totCIBS>{tags(vTotNF=money(total))}<gIBS>{tags(vIBSTot=money(ibs_state + ibs_city))}"
        f"<gIBSUFTot>{tags(vIBSUF=money(ibs_state))}</gIBSUFTot>"
        f"<gIBSMunTot>{tags(vIBSMun=money(ibs_city))}</gIBSMunTot></gIBS>"
        f"<gCBS>{tags(vCBS=money(cbs))}</gCBS></totCIBS></IBSCBS>"
    )


def event_content(key: str, kind: str, number: int, request: str) -> str:
    head = tags(verAplic=APPLICATION, ambGer=2, nSeqEvento=1, dhProc=timestamp(), nDFSe=number)
    return f'<infEvento Id="EVT{key}{kind}001">{head}{request}</infEvento>'


def own_request(key: str, kind: str, author: str, detail: str) -> str:
    """The unsigned request inside an event that the authority registers by itself."""
    head = tags(tpAmb=2, verAplic=APPLICATION, dhEvento=timestamp()) + taxpayer_tag(author, "Autor")
    return (
        f'<pedRegEvento versao="1.01"><infPedReg Id="PRE{key}{kind}">{head}{tags(chNFSe=key)}'
        f"<e{kind}>{detail}</e{kind}></infPedReg></pedRegEvento>"
    )


def _whole(signed: etree._Element) -> str:
    """The document around a signed element, signature included."""
    return serialize(signed.getroottree().getroot()).decode()
