"""Connections to hosts that a client names. They reach the public internet and ALLOWED_PRIVATE_NETWORKS only.

The name is resolved once, and the socket goes to the very address that was checked, so DNS cannot switch it.
"""

import socket
import time
from concurrent.futures import ThreadPoolExecutor
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Any

from django.conf import settings
from django.utils.translation import gettext as _

NAT64 = ip_network("64:ff9b::/96")
GLOBAL_UNICAST = ip_network("2000::/3")
# Not on the internet, though `is_global` may say so: protocol assignments, 6to4 relays, Azure's host agent.
NOT_PUBLIC = [ip_network(each) for each in ("192.0.0.0/24", "192.88.99.0/24", "168.63.129.16/32")]


class AddressRefused(OSError):
    """The message leaves the address out, so that clients cannot map internal names."""

    def __init__(self) -> None:
        super().__init__(_("The address is private or reserved, and this installation does not allow it."))


def is_allowed(address: str) -> bool:
    ip = ip_address(address)
    if isinstance(ip, IPv6Address):
        ip = ip.ipv4_mapped or ip
    allowed = (ip_network(each.strip(), strict=False) for each in settings.ALLOWED_PRIVATE_NETWORKS)
    return _is_public(ip) or any(ip in network for network in allowed)


def _is_public(ip: IPv4Address | IPv6Address) -> bool:
    if isinstance(ip, IPv4Address):
        return ip.is_global and not ip.is_multicast and not any(ip in network for network in NOT_PUBLIC)
    # A gateway forwards these to the IPv4 address that they carry.
    if carried := IPv4Address(ip.packed[-4:]) if ip in NAT64 else ip.sixtofour:
        return _is_public(carried)
    return ip in GLOBAL_UNICAST and ip.is_global


def check_host(host: str) -> None:
    """An early answer for a form: refuses a literal address. A name can only be judged by `connect`."""
    try:
        allowed = is_allowed(str(ip_address(host)))
    except ValueError:
        return
    if not allowed:
        raise AddressRefused


def connect(host: str, port: int, timeout: float) -> socket.socket:
    """Like `socket.create_connection`, with `timeout` also bounding the look-up. Raises OSError.

    Hand the socket to the protocol's library, and verify TLS against `host`.
    """
    deadline = time.monotonic() + timeout
    candidates = [each for each in _resolve(host, port, timeout) if is_allowed(each[4][0])]
    failure: OSError = AddressRefused()
    for index, (family, kind, protocol, _name, address) in enumerate(candidates):
        # An address that swallows packets must leave time for the others.
        share = (deadline - time.monotonic()) / min(len(candidates) - index, 2)
        try:
            return _open(socket.socket(family, kind, protocol), address, max(share, 0.001), timeout)
        except OSError as error:
            failure = error
    raise failure


def _open(sock: socket.socket, address: Any, connect_timeout: float, timeout: float) -> socket.socket:
    try:
        sock.settimeout(connect_timeout)
        sock.connect(address)
    except OSError:
        sock.close()
        raise
    sock.settimeout(timeout)
    return sock


def _resolve(host: str, port: int, timeout: float) -> list[Any]:
    executor = ThreadPoolExecutor(1)  # the resolver has no timeout of its own
    resolving = executor.submit(socket.getaddrinfo, host, port, type=socket.SOCK_STREAM)
    executor.shutdown(wait=False)
    try:
        return resolving.result(timeout)
    except ValueError as error:
        raise socket.gaierror(socket.EAI_NONAME, "Not a host name") from error
