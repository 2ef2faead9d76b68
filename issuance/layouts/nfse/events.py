"""Requests to register an event on an NFS-e."""

from datetime import datetime

from issuance.authority.signing import Signer
from issuance.layouts import tax_ids
from issuance.layouts.drafts import Issuer, Sealed
from issuance.layouts.nfse import clock, schemas, sealing
from issuance.layouts.problems import LayoutError
from issuance.layouts.xsd import build, inspect

CANCELLATION = "101101"


def seal_cancellation(
    signer: Signer, issuer: Issuer, *, key: str, reason_code: int | str, justification: str, at: datetime
) -> Sealed:
    """`reason_code`: 1 issued in error, 2 service not provided, 9 other.

    Raises LayoutError, with paths that end in chNFSe, cMotivo or xMotivo.
    """
    schema = schemas.EVENT_REQUEST
    request = {
        "Id": f"PRE{key}{CANCELLATION}",
        "tpAmb": schemas.environment(issuer),
        "verAplic": schemas.APPLICATION,
        "dhEvento": clock.backdate(at),  # E1843
        f"{tax_ids.tag_of(issuer.tax_id)}Autor": issuer.tax_id,
        "chNFSe": key,
        f"e{CANCELLATION}": {
            "xDesc": "Cancelamento de NFS-e",
            "cMotivo": reason_code,
            "xMotivo": justification,
        },
    }
    checked, problems = inspect(schema.node("pedRegEvento", "infPedReg"), request, zone=clock.SEFIN_ZONE)
    if problems:
        raise LayoutError([problem for problem in problems if problem.path != ("Id",)] or problems)
    root = build(schema.node("pedRegEvento"), {"versao": schemas.VERSION, "infPedReg": checked})
    schema.validate(root)
    return sealing.seal(signer, root)
