"""ACBr's POST /nfse/dps, whose infDPS is layout A plus a few keys for the cities' own systems."""

from typing import Any

from issuance.dialects.errors import FieldError, InvalidInput
from issuance.dialects.service_errors import draft_of, printable, require_object
from issuance.layouts.drafts import Issuer, Tree
from issuance.layouts.nfse import AgreementCheck, ServiceDraft, assume_active
from issuance.layouts.nfse.paths import DEDUCTIONS, ISS, REGIME, SERVICE, fill, get, put, take
from issuance.layouts.problems import Path

_ENVELOPE = ("infDPS", "ambiente", "referencia", "provedor")
_PROVIDERS = (None, "", "padrao", "nacional")  # the city's usual system can only be the national one here
SUPPLIED_BY_THE_SERVER = ("Id", "serie", "nDPS", "tpEmit", "cLocEmi")
_OF_A_PERSON = ("IE", "end/tpLgr")
# ACBr passes these to the cities' own systems only.
_MUNICIPAL_ONLY = (
    "toma/orgaoPublico",
    f"{REGIME}/regEspTrib",
    *(f"{party}/{path}" for party in ("toma", "interm", "IBSCBS/dest") for path in _OF_A_PERSON),
    *(f"{site}/end/tpLgr" for site in ("serv/obra", "serv/atvEvento", "IBSCBS/imovel")),
    *(f"{SERVICE}/{tag}" for tag in ("CNAE", "cNatOp", "cSitTrib")),
    *(f"{ISS}/{path}" for path in ("cLocIncid", "vBC", "vISSQN", "vLiq", "BM/tpBM")),
)
_OLDER_EVENT_TAGS = {"desc": "xNome", "id": "idAtvEvt"}


def read_dps(
    body: dict[str, Any], issuer: Issuer, *, agreement_active: AgreementCheck = assume_active
) -> ServiceDraft:
    """The whole envelope, though `ambiente` and `referencia` are the view's to judge. Raises InvalidInput."""
    require_object(body)
    errors = [_unknown(name) for name in body if name not in _ENVELOPE]
    if body.get("provedor") not in _PROVIDERS:
        errors.append(FieldError("provedor", "format", "deve ser padrao ou nacional"))
    content = body.get("infDPS")
    if content is None:
        raise InvalidInput([*errors, FieldError("infDPS", "required", "é obrigatório")])
    if not isinstance(content, dict):
        raise InvalidInput([*errors, FieldError("infDPS", "format", "deve ser um objeto")])
    errors += [_unknown(f"infDPS.{tag}") for tag in SUPPLIED_BY_THE_SERVER if content.get(tag) is not None]
    return draft_of(_national(content), errors, _name_of, issuer, agreement_active)


def _unknown(name: str) -> FieldError:
    return FieldError(printable(name), "unknown", "não é um campo conhecido")


def _name_of(path: Path) -> str:
    return "infDPS" + "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path)


def _without(group: Any, paths: tuple[str, ...]) -> Any:
    if not isinstance(group, dict):
        return group
    copy = dict(group)
    for path in paths:
        take(copy, path)
    return copy


def _national(content: Tree) -> Tree:
    tree = _without(content, _MUNICIPAL_ONLY)
    for older, tag in _OLDER_EVENT_TAGS.items():
        fill(tree, f"serv/atvEvento/{tag}", take(tree, f"serv/atvEvento/{older}"))
    if isinstance(documents := get(tree, DEDUCTIONS), list):
        of_the_supplier = tuple(f"fornec/{path}" for path in _OF_A_PERSON)
        put(tree, DEDUCTIONS, [_without(document, of_the_supplier) for document in documents])
    return tree
