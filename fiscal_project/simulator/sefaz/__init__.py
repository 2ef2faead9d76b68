"""The state authorizers and the SVC: NF-e and NFC-e."""

from .. import arguments
from ..host import Host
from ..web import BadRequest

SERVICES = {
    "authorization": "NFeAutorizacao4",
    "query": "NFeConsultaProtocolo4",
    "status": "NFeStatusServico4",
    "event": "NFeRecepcaoEvento4",
    "voiding": "NFeInutilizacao4",
}


def install(host: Host) -> None:
    for name in ("svc_active", "svc_closing", "require_ibscbs"):
        host.settings.declare(name, False, arguments.flag)
    for name in ("csc", "csrt"):
        host.settings.declare(name, {}, read_secrets)
    for name, service in SERVICES.items():
        host.endpoints[name] = f"/sefaz/SP/55/{service}"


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
