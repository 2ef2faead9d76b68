"""The national NFS-e system."""

from .. import arguments
from ..host import Host


def install(host: Host) -> None:
    host.settings.declare(
        "nfse_layout", "1.01", lambda value, name: arguments.choice(value, name, ("1.00", "1.01"))
    )
