"""The note's schema, and the constants that all of its messages share."""

from issuance.layouts import xsd
from issuance.layouts.drafts import Issuer, Kind

NAMESPACE = "http://www.portalfiscal.inf.br/nfe"
# The schema forgets to escape the dot of a service list item, 14.01.
NOTE = xsd.Schema("nfe/schemas/v4_0/nfe_v4.00.xsd", {"[0-9]{2}.[0-9]{2}": r"[0-9]{2}\.[0-9]{2}"})
MODELS = {Kind.NFE: "55", Kind.NFCE: "65"}
APPLICATION = "Carimbo"  # verProc, verAplic
NORMAL, OFFLINE = 1, 9  # tpEmis


def content_node() -> xsd.Node:
    return NOTE.node("NFe", "infNFe")


def environment_code(issuer: Issuer) -> str:
    """tpAmb."""
    return "1" if issuer.production else "2"
