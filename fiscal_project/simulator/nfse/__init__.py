"""The national NFS-e system: Sefin and the municipal parameters."""

import re
from functools import partial

from .. import arguments
from ..host import Host
from ..web import BadRequest
from . import parameters
from .api import BASE, SefinApi
from .layouts import LAYOUTS
from .municipalities import OWN_SYSTEM

# The 2027 CBS rate is unconfirmed: this is the reference rate that the TCU calculated, less 0.1.
RATES = {"iss": "5.00", "ibs_state": "0.05", "ibs_city": "0.05", "cbs": "11.20"}


def install(host: Host) -> None:
    declare = host.settings.declare
    declare("nfse_layout", "B", partial(arguments.choice, options=LAYOUTS))
    declare("nfse_own_system", list(OWN_SYSTEM), read_cities)
    declare("nfse_inactive", [], read_cities)
    declare("nfse_rates", RATES, read_rates)
    declare("nfse_cancellation_days", None, read_days)
    declare("nfse_lookup_lag_seconds", 0, partial(arguments.whole_number, lowest=0, highest=86400))
    declare("nfse_duplicate_status", 400, read_duplicate_status)

    api = SefinApi(host)
    api.add_routes()
    host.document_sources.append(api.store.list_documents)
    host.endpoints |= {"nfse": BASE, "nfse_parameters": parameters.BASE}
    city = f"{parameters.BASE}/(?P<city>[0-9]+)"
    host.tls.add("GET", f"{city}/convenio", partial(parameters.agreement, host))
    host.tls.add("GET", f"{city}/(?P<service>[^/]+)/(?P<date>[^/]+)/aliquota", partial(parameters.rate, host))


def read_cities(value: object, name: str) -> list[str]:
    if not isinstance(value, list) or not all(re.fullmatch("[0-9]{7}", str(city)) for city in value):
        raise BadRequest(f"{name} must be a list of 7-digit IBGE codes, not {value!r}")
    return [str(city) for city in value]


def read_rates(value: object, name: str) -> dict[str, str]:
    if not isinstance(value, dict) or not value.keys() <= RATES.keys():
        raise BadRequest(f"{name} must be an object with any of {', '.join(RATES)}")
    for tax, rate in value.items():
        highest = 5 if tax == "iss" else 99
        if not re.fullmatch(r"[0-9]{1,2}(\.[0-9]{1,2})?", str(rate)) or float(rate) > highest:
            raise BadRequest(f"{name}.{tax} must be a percentage up to {highest} with at most two decimals")
    return {tax: str(rate) for tax, rate in value.items()}


def read_days(value: object, name: str) -> int | None:
    return None if value is None else arguments.whole_number(value, name, 0, 36500)


def read_duplicate_status(value: object, name: str) -> int:
    return int(arguments.choice(str(value), name, ("400", "409")))
