"""Which authorizer serves which state, in homologation."""

from datetime import datetime, timedelta, timezone

CODES = {
    "RO": "11", "AC": "12", "AM": "13", "RR": "14", "PA": "15", "AP": "16", "TO": "17",
    "MA": "21", "PI": "22", "CE": "23", "RN": "24", "PB": "25", "PE": "26", "AL": "27",
    "SE": "28", "BA": "29", "MG": "31", "ES": "32", "RJ": "33", "SP": "35", "PR": "41",
    "SC": "42", "RS": "43", "MS": "50", "MT": "51", "GO": "52", "DF": "53",
}  # fmt: skip
STATES = {code: state for state, code in CODES.items()}
NATIONAL_CODE = "91"

OWN_NFCE = {"AM", "GO", "MG", "MS", "MT", "PR", "RS", "SP"}
HOME_AUTHORIZERS = {"55": OWN_NFCE | {"BA", "PE", "SVAN", "SVRS"}, "65": OWN_NFCE | {"SVRS"}}
SVC_EMISSION = {"SVC-AN": "6", "SVC-RS": "7"}
ON_SVC_RS = {"AM", "BA", "GO", "MA", "MS", "MT", "PE", "PI", "PR"}
AUTHORIZERS = sorted({*HOME_AUTHORIZERS["55"], *SVC_EMISSION, "AN"})

BRASILIA = timezone(timedelta(hours=-3))
ONE_HOUR_BEHIND = {"AM", "MS", "MT"}


def home_authorizer(state: str, model: str) -> str:
    if state in HOME_AUTHORIZERS[model]:
        return state
    return "SVAN" if (state, model) == ("MA", "55") else "SVRS"


def svc_authorizer(state: str) -> str:
    return "SVC-RS" if state in ON_SVC_RS else "SVC-AN"


def timestamp(authorizer: str = "AN", at: float | None = None) -> str:
    """Now, or the Unix time `at`, as that authorizer writes it."""
    zone = timezone(timedelta(hours=-4)) if authorizer in ONE_HOUR_BEHIND else BRASILIA
    moment = datetime.now(zone) if at is None else datetime.fromtimestamp(at, zone)
    return moment.isoformat(timespec="seconds")
