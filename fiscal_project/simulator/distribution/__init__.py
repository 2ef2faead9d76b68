"""The national environments: distribution of NF-e, CT-e and NFS-e, and the recipient's manifestation."""

from functools import partial

from ..host import Host
from ..nfse.sefin import Sefin
from . import adn, cursors, manifestation
from .control import Control
from .routing import MANIFESTATIONS, Routing
from .service import CTE_SERVICE, NFE_SERVICE, serve


def install(host: Host) -> None:
    host.ledger.define(cursors.TABLE)
    routing, sefin = Routing(host), Sefin(host)
    host.on_note.append(routing.route_note)
    host.on_event.append(routing.route_event)
    host.national_events |= dict.fromkeys(MANIFESTATIONS, partial(manifestation.judge, routing))
    for service in (NFE_SERVICE, CTE_SERVICE):
        host.tls.add("POST", service.path, partial(serve, routing, service))
    adn.Adn(host, routing.streams, sefin.store).add_routes()
    Control(routing, sefin).add_routes()
    host.endpoints |= {
        "distribution": NFE_SERVICE.path,
        "manifestation": "/sefaz/AN/55/NFeRecepcaoEvento4",
        "cte_distribution": CTE_SERVICE.path,
        "nfse_distribution": adn.BASE,
    }
