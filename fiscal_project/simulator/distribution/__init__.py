"""The national environment: distribution of documents and the recipient's manifestation."""

from ..host import Host


def install(host: Host) -> None:
    host.endpoints["distribution"] = "/sefaz/AN/55/NFeDistribuicaoDFe"
