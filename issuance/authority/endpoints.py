"""Who authorizes each state's documents, and at which addresses."""

import csv
from dataclasses import dataclass
from functools import cache
from pathlib import Path

DATA = Path(__file__).parent / "data"

SVC_EMISSION_TYPE = {"SVC-AN": 6, "SVC-RS": 7}
STATES_WITHOUT_VOIDING = frozenset({"AC", "BA", "SP"})

_OWN_NFCE_AUTHORIZER = frozenset({"AM", "GO", "MG", "MS", "MT", "PR", "RS", "SP"})
_OWN_NFE_AUTHORIZER = _OWN_NFCE_AUTHORIZER | {"BA", "PE"}
_BACKED_BY_SVC_RS = frozenset({"AM", "BA", "GO", "MA", "MS", "MT", "PE", "PR"})
_NFSE_HOSTS = {"SefinNacional": "sefin", "contribuintes": "adn", "parametrizacao": "adn"}


def home_authorizer(state: str, model: int) -> str:
    if model == 65:
        return state if state in _OWN_NFCE_AUTHORIZER else "SVRS"
    if state == "MA":
        return "SVAN"
    return state if state in _OWN_NFE_AUTHORIZER else "SVRS"


def svc_authorizer(state: str, production: bool) -> str:
    if state in _BACKED_BY_SVC_RS or (state == "PI" and not production):
        return "SVC-RS"
    return "SVC-AN"


@cache
def _services() -> dict[tuple[str, int, str], dict[str, str]]:
    with (DATA / "endpoints.tsv").open(encoding="utf-8", newline="") as file:
        rows = csv.DictReader(file, delimiter="\t")
        return {(row["authorizer"], int(row["model"]), row["service"]): row for row in rows}


@dataclass(frozen=True)
class Target:
    """The authorities of one environment, or the simulator's mutual-TLS address in their place."""

    production: bool
    simulator_url: str = ""

    def __post_init__(self) -> None:
        if self.production and self.simulator_url:
            raise ValueError("Only homologation can be pointed at the simulator.")

    @property
    def environment_code(self) -> int:
        """tpAmb."""
        return 1 if self.production else 2

    def sefaz_url(self, authorizer: str, model: int, service: str) -> str | None:
        """None when that authorizer has no such service, as the SVC has no voiding."""
        row = _services().get((authorizer, int(model), service))
        if row is None:
            return None
        if self.simulator_url:
            return f"{self.simulator_url.rstrip('/')}/sefaz/{authorizer}/{model}/{service}"
        return row["production" if self.production else "homologation"]

    def nfse_url(self, service: str) -> str:
        """The base of `SefinNacional`, `contribuintes` or `parametrizacao`."""
        if self.simulator_url:
            return f"{self.simulator_url.rstrip('/')}/{service}"
        domain = "nfse.gov.br" if self.production else "producaorestrita.nfse.gov.br"
        return f"https://{_NFSE_HOSTS[service]}.{domain}/{service}"
