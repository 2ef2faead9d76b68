"""The state authorizers and the SVC (NF-e and NFC-e), and the national environment's event desk."""

from functools import partial

from .. import arguments, soap
from ..codes import Rejection
from ..faults import Fault
from ..host import Answer, Host
from ..journal import Call
from ..states import HOME_AUTHORIZERS, SVC_EMISSION
from ..web import BadRequest, Request, Response, html_error
from .authorization import Authorization
from .desk import Desk
from .events import Events
from .queries import KeyQuery, Status
from .voiding import Voiding

DESKS: dict[str, type[Desk]] = {
    desk.service: desk for desk in (Authorization, KeyQuery, Status, Events, Voiding)
}


def install(host: Host) -> None:
    for name in ("svc_active", "svc_closing", "require_ibscbs"):
        host.settings.declare(name, False, arguments.flag)
    host.settings.declare("svc_sync_seconds", 0, partial(arguments.whole_number, lowest=0, highest=86400))
    for name in ("csc", "csrt"):
        host.settings.declare(name, {}, read_secrets)
    for service, desk in DESKS.items():
        host.endpoints[desk.name] = f"/sefaz/SP/55/{service}"
    pattern = f"/sefaz/(?P<authorizer>[A-Z-]+)/(?P<model>55|65)/(?P<service>{'|'.join(DESKS)})"
    host.tls.add("POST", pattern, partial(serve, host))


def offers(authorizer: str, model: str, desk: type[Desk]) -> bool:
    if authorizer == "AN":
        return model == "55" and desk is Events
    if desk is Voiding and authorizer in (*SVC_EMISSION, "BA"):
        return False
    return authorizer in HOME_AUTHORIZERS[model] or (authorizer in SVC_EMISSION and model == "55")


def serve(host: Host, request: Request) -> Response:
    authorizer, model = request.params["authorizer"], request.params["model"]
    kind = DESKS[request.params["service"]]
    if not offers(authorizer, model, kind):
        return html_error(404)
    call = Call(kind.name, authorizer, request.client_cnpj, home=authorizer in HOME_AUTHORIZERS[model])
    try:
        message = soap.read(request, authorizer, kind.operation(authorizer))
    except soap.SoapFault as fault:
        host.journal.record(call, [], None)
        return fault.response
    desk = kind(host, message, model, call)

    def refuse(fault: Fault) -> Answer:
        default = 108 if fault.fault == "unavailable" else desk.default_rejection
        rejection = Rejection(int(fault.code or default))
        # An outage, a block or a crash never gets as far as a verdict on the document.
        if fault.fault == "unavailable" or rejection.code in (108, 109, 113, 114, 656, 998, 999):
            return desk.refuse(rejection)
        return desk.reject(rejection)

    return host.answer(call, desk.attend, refuse)


def read_secrets(value: object, name: str) -> dict[str, dict[str, str]]:
    """`{cnpj: {id: secret}}`, with the ids stripped of leading zeros."""
    shape = BadRequest(f'{name} must look like {{"11222333000181": {{"1": "the code"}}}}')
    if not isinstance(value, dict) or not all(isinstance(secrets, dict) for secrets in value.values()):
        raise shape
    for secrets in value.values():
        if not all(number.isdecimal() and isinstance(secret, str) for number, secret in secrets.items()):
            raise shape
    return {
        arguments.taxpayer(cnpj, f"each key of {name}"): {n.lstrip("0"): code for n, code in secrets.items()}
        for cnpj, secrets in value.items()
    }
