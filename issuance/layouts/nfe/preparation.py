"""From a caller's infNFe to a draft: what Carimbo supplies, then every check."""

import re
from dataclasses import replace

from issuance.layouts import keys, tax_ids, xsd
from issuance.layouts.drafts import Issuer, Kind, Tree
from issuance.layouts.nfe import checks, numbering
from issuance.layouts.nfe.draft import MAX_CONTENT_BYTES, NoteDraft, Source, holds_csrt
from issuance.layouts.nfe.schemas import APPLICATION, MODELS, NORMAL, NOTE, content_node, environment_code
from issuance.layouts.places import STATE_CODES
from issuance.layouts.problems import LayoutError, Problem
from issuance.layouts.text import normalize
from issuance.layouts.times import zone_of

TEST_RECIPIENT = "NF-E EMITIDA EM AMBIENTE DE HOMOLOGACAO - SEM VALOR FISCAL"
TEST_PRODUCT = "NOTA FISCAL EMITIDA EM AMBIENTE DE HOMOLOGACAO - SEM VALOR FISCAL"
BRAZIL = {"cPais": "1058", "xPais": "BRASIL"}
# These satisfy the schema until sealing replaces them.
_PENDING_ID = "NFe" + "0" * 44
_PENDING_HASH = "A" * 27 + "="


def prepare(tree: Tree, kind: Kind, issuer: Issuer, *, supplement: Tree | None = None) -> NoteDraft:
    """`tree` is the content of infNFe, and is not changed. Raises LayoutError with every problem.

    Two inputs go beyond the layout: `infRespTec.CSRT`, and several addresses in `dest.email`.
    """
    if issuer.state not in STATE_CODES:
        raise LayoutError([Problem((), "rule", "O cadastro da empresa não informa a UF")])
    given = _stated(tree)
    ide, contact = _stated(given.get("ide")), _stated(given.get("infRespTec"))
    csrt = str(contact.get("CSRT", "")).strip()
    emails = _emails(given.get("dest"))
    content, problems = xsd.inspect(
        content_node(),
        _completed(given, kind, issuer, emails),
        zone=zone_of(issuer.state),
        fold=issuer.fold_accents,
    )
    problems = [_with_hint(problem) for problem in problems]
    own_supplement = _checked_supplement(supplement or {}, problems)
    problems += checks.content_problems(content, kind, issuer, has_qr_code="qrCode" in own_supplement)

    can_hash = bool(csrt) or holds_csrt(issuer, content.get("infRespTec", {}))
    fixed_hash = "hashCSRT" in contact and not can_hash
    tied_to_key = "Id" in given or fixed_hash or "qrCode" in own_supplement
    if not (csrt.isascii() and csrt.isprintable()):
        problems.append(Problem(("infRespTec", "CSRT"), "format", "deve ter apenas letras e dígitos"))
    if tied_to_key:
        known = {*ide, "cNF"} if "Id" in given else ide
        message = "é obrigatório quando a chave, o hash do CSRT ou o QR Code são informados"
        missing = (name for name in ("serie", "nNF", "cNF") if name not in known)
        problems += [Problem(("ide", name), "required", message) for name in missing]
    if not problems:
        problems = checks.key_problems(content, given, issuer, own_supplement)
    if problems:
        raise LayoutError(problems)

    source = Source(
        series=int(content["ide"]["serie"]) if "serie" in ide else None,
        number=int(content["ide"]["nNF"]) if "nNF" in ide else None,
        is_bound=tied_to_key or int(content["ide"]["tpEmis"]) != NORMAL,
        recipient_name=content.get("dest", {}).get("xNome", ""),
        recipient_emails=emails,
        csrt=csrt,
        supplement=own_supplement,
    )
    if tied_to_key:
        source = replace(source, key=numbering.key_of(content["ide"], issuer.tax_id))
    if len(str(ide.get("dhSaiEnt")).strip()) == len("2027-01-31"):
        _leave_after_issue(content["ide"])
    if not issuer.production:
        _apply_test_wording(content, kind)
    draft = NoteDraft(content, issuer, source)
    if (size := draft.size()) > MAX_CONTENT_BYTES:
        message = f"ocupa {size // 1024} KB e, com a assinatura, passa dos 500 KB que a SEFAZ aceita"
        raise LayoutError([Problem(("det",), "rule", f"{message}: divida os itens em mais notas")])
    return draft


def _stated(group: object) -> Tree:
    if not isinstance(group, dict):
        return {}
    return {name: value for name, value in group.items() if value is not None and value != ""}


def _over(defaults: Tree, group: object) -> object:
    """The caller's values over the defaults. What is not a group is left for the writer to refuse."""
    return defaults | _stated(group) if group is None or isinstance(group, dict) else group


def _emails(recipient: object) -> tuple[str, ...]:
    addresses = _stated(recipient).get("email")
    if not isinstance(addresses, str):
        return ()
    try:
        listed = (address.strip() for address in re.split("[,;]", normalize(addresses)))
    except ValueError:  # which the writer reports
        return ()
    return tuple(dict.fromkeys(filter(None, listed)))


def _completed(given: Tree, kind: Kind, issuer: Issuer, emails: tuple[str, ...]) -> Tree:
    tree = {"versao": "4.00", "Id": _PENDING_ID} | given
    own_key = keys.clean(str(tree["Id"]))
    if "Id" in given:
        tree["Id"] = f"NFe{own_key}"
    identification = {
        "cUF": STATE_CODES[issuer.state],
        "cNF": own_key[35:43] if keys.is_valid(own_key) else numbering.draw_code(),
        "mod": MODELS[kind],
        "serie": 920 if len(issuer.tax_id) == 11 else 1,
        "nNF": 1,
        "cMunFG": issuer.city_code,
        "tpImp": 4 if kind == Kind.NFCE else 1,
        "tpEmis": NORMAL,
        "cDV": 0,
        "tpAmb": environment_code(issuer),
        "procEmi": 0,
        "verProc": APPLICATION,
    }
    tree["ide"] = _over(identification, given.get("ide"))
    tree["emit"] = _issuer_group(given.get("emit"), issuer)
    tree["infRespTec"] = _contact_group(given.get("infRespTec"), issuer)
    if emails:
        tree["dest"] = given["dest"] | {"email": emails[0]}
    if isinstance(items := given.get("det"), list):
        tree["det"] = [_over({"nItem": position}, item) for position, item in enumerate(items, 1)]
    return tree


def _issuer_group(given: object, issuer: Issuer) -> object:
    stated = _stated(given)
    address = {
        "xLgr": issuer.street,
        "nro": issuer.street_number,
        "xBairro": issuer.district,
        "cMun": issuer.city_code,
        "xMun": issuer.city,
        "UF": issuer.state,
        "CEP": issuer.postal_code,
        "fone": issuer.phone,
        **BRAZIL,
    }
    # The recorded complement belongs to the recorded street.
    if str(_stated(stated.get("enderEmit")).get("xLgr", issuer.street)).lower() == issuer.street.lower():
        address["xCpl"] = issuer.complement
    record: Tree = {
        # Company names run to 150 characters; the layout has room for 60.
        "xNome": issuer.legal_name[:60],
        "xFant": issuer.trade_name[:60],
        "IE": issuer.state_registration,
        "IM": issuer.municipal_registration,
        "CRT": issuer.tax_regime,
    }
    if issuer.municipal_registration or "IM" in stated:
        record["CNAE"] = issuer.cnae
    if "CNPJ" not in stated and "CPF" not in stated:
        record[tax_ids.tag_of(issuer.tax_id)] = issuer.tax_id
    group = _over(record, given)
    return (
        group | {"enderEmit": _over(address, stated.get("enderEmit"))} if isinstance(group, dict) else group
    )


def _contact_group(given: object, issuer: Issuer) -> object:
    if given is not None and not isinstance(given, dict):
        return given
    contact, own = _stated(given), issuer.technical_contact
    if own and not contact.keys() - {"idCSRT", "hashCSRT", "CSRT"}:
        contact |= {"CNPJ": own.cnpj, "xContato": own.name, "email": own.email, "fone": own.phone}
    if isinstance(contact.get("CNPJ"), str):
        contact["CNPJ"] = tax_ids.clean(contact["CNPJ"])
    if contact.pop("CSRT", None):
        contact["hashCSRT"] = _PENDING_HASH
    elif own and holds_csrt(issuer, contact):
        contact |= {"idCSRT": own.csrt_id, "hashCSRT": _PENDING_HASH}
    return contact


def _checked_supplement(supplement: Tree, problems: list[Problem]) -> Tree:
    """Either tag may be left for Carimbo to supply."""
    checked, found = xsd.inspect(NOTE.node("NFe", "infNFeSupl"), supplement) if supplement else ({}, [])
    problems += [replace(p, path=("infNFeSupl", *p.path)) for p in found if p.code != "required"]
    return checked


def _with_hint(problem: Problem) -> Problem:
    if problem.path[0] == "emit" and problem.code == "required":
        return replace(problem, message=f"{problem.message} (informe-o ou complete o cadastro da empresa)")
    return problem


def _leave_after_issue(ide: Tree) -> None:
    """A departure given as the day of issue is not meant to precede the issue (506)."""
    if ide["dhSaiEnt"][:10] == ide["dhEmi"][:10]:
        ide["dhSaiEnt"] = max(ide["dhSaiEnt"], ide["dhEmi"])


def _apply_test_wording(content: Tree, kind: Kind) -> None:
    """Rejections 598 and 373. It comes after the checks, so that tests refuse what production would."""
    if recipient := content.get("dest"):
        recipient["xNome"] = TEST_RECIPIENT
        order = content_node().children["dest"].children
        content["dest"] = {name: recipient[name] for name in order if name in recipient}
    if kind == Kind.NFCE:
        content["det"][0]["prod"]["xProd"] = TEST_PRODUCT
