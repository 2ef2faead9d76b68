"""The control API: plain JSON on loopback."""

import base64
import re
from collections.abc import Callable
from dataclasses import asdict

from . import arguments, faults
from .host import Host
from .web import BadRequest, Request, json_response


def install(host: Host) -> None:
    def route(method: str, path: str, view: Callable[[Host, Request], object]) -> None:
        host.control.add(method, f"{path}/?", lambda request: json_response(view(host, request)))

    route("GET", "/documents", list_documents)
    route("GET", "/voided", list_voided)
    route("GET", "/events", list_events)
    route("GET", "/requests", list_requests)
    route("GET", "/stats", show_stats)
    route("GET", "/endpoints", list_endpoints)
    route("GET", "/faults", list_faults)
    route("POST", "/faults", add_fault)
    route("DELETE", "/faults", clear_faults)
    route("DELETE", "/limits", clear_limits)
    route("GET", "/settings", show_settings)
    route("POST", "/settings", change_settings)
    route("POST", "/certificates", issue_certificate)


def list_documents(host: Host, request: Request) -> object:
    cnpj = arguments.taxpayer(request.query.get("cnpj"))
    return [row for source in host.document_sources for row in source(cnpj)]


def list_voided(host: Host, request: Request) -> object:
    return host.records.list_voided(arguments.taxpayer(request.query.get("cnpj")))


def list_events(host: Host, request: Request) -> object:
    key = request.query.get("key", "")
    if not re.fullmatch(r"[0-9A-Z]{44}", key):
        raise BadRequest(f"key must be an access key of 44 characters, not {key!r}")
    return [{"type": event.type, "sequence": event.sequence} for event in host.records.events(key)]


def list_requests(host: Host, request: Request) -> object:
    return host.journal.requests(arguments.taxpayer(request.query["cnpj"]) if "cnpj" in request.query else "")


def show_stats(host: Host, request: Request) -> object:
    return {"answers": host.journal.answers()}


def list_endpoints(host: Host, request: Request) -> object:
    return {name: host.tls_url + path for name, path in host.endpoints.items()}


def list_faults(host: Host, request: Request) -> object:
    return {"faults": [asdict(fault) for fault in host.faults.armed()]}


def add_fault(host: Host, request: Request) -> object:
    host.faults.add(faults.Fault.read(request.json(*faults.FIELDS)))
    return list_faults(host, request)


def clear_faults(host: Host, request: Request) -> object:
    host.faults.clear()
    return list_faults(host, request)


def clear_limits(host: Host, request: Request) -> object:
    host.limits.clear()
    return {}


def show_settings(host: Host, request: Request) -> object:
    return host.settings.values


def change_settings(host: Host, request: Request) -> object:
    host.settings.update(request.json())
    return host.settings.values


def issue_certificate(host: Host, request: Request) -> object:
    data = request.json("cnpj", "name")
    cnpj = arguments.taxpayer(data.get("cnpj"))
    name = data.get("name")
    if not isinstance(name, str) or not name.strip() or not name.isprintable():
        raise BadRequest(f"name must be the holder's name, not {name!r}")
    pfx, password = host.ca.issue(cnpj, name.strip())
    return {"pfx": base64.b64encode(pfx).decode(), "password": password}
