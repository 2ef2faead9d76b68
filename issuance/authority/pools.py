"""One TLS context and one pool of kept-alive connections for each certificate and trust."""

import os
import secrets
import ssl
import tempfile
import threading
import time
from collections import OrderedDict
from dataclasses import dataclass
from pathlib import Path

from cryptography.hazmat.primitives import serialization
from urllib3 import PoolManager

from issuance.authority import sockets
from issuance.authority.roots import RootFolder, Trust
from issuance.authority.signing import Signer

MAX_CONTEXTS = 2048
MAX_POOLS = 256  # each holds sockets open, and a process may have only 1,024 files
HOSTS_PER_POOL = 8
CONNECTIONS_KEPT_PER_HOST = 32  # more may be opened at once; these are the ones kept afterwards

# Goiás offers only DHE; Paraná, Bahia and two national hosts only CBC.
CIPHERS = "@SECLEVEL=2:ECDHE+AESGCM:ECDHE+CHACHA20:DHE+AESGCM:ECDHE+AES:DHE+AES:!aNULL:!aDSS:!PSK:!AESCCM"


def new_context(signer: Signer, roots: Path) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.sslsocket_class = sockets.WatchedSocket
    # Several hosts ask for the client certificate by renegotiating, which TLS 1.3 lacks.
    context.minimum_version = context.maximum_version = ssl.TLSVersion.TLSv1_2
    context.set_ciphers(CIPHERS)
    context.load_verify_locations(capath=roots)
    # `ssl` reads a key only from a file: this one is useless without a password that is never stored.
    password = secrets.token_hex(32).encode()
    key = signer.key.private_bytes(
        serialization.Encoding.PEM,
        serialization.PrivateFormat.TraditionalOpenSSL,
        serialization.BestAvailableEncryption(password),
    )
    chain = b"".join(certificate.public_bytes(serialization.Encoding.PEM) for certificate in signer.chain)
    with tempfile.NamedTemporaryFile(prefix="carimbo-key-", buffering=0) as file:
        file.write(key + chain)
        context.load_cert_chain(file.name, password=password)
    return context


@dataclass
class _Pool:
    manager: PoolManager
    used_at: float


class Pools:
    """A pool that is dropped from here closes its sockets once its last request has ended."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._folders: dict[Trust, RootFolder] = {}
        self._contexts: OrderedDict[tuple[str, Path], ssl.SSLContext] = OrderedDict()
        self._pools: OrderedDict[tuple[str, Trust], _Pool] = OrderedDict()

    def get(self, signer: Signer, trust: Trust) -> PoolManager:
        key = (signer.fingerprint, trust)
        with self._lock:
            now = time.monotonic()
            self._drop_idle(now)
            pool = self._pools.pop(key, None)
            manager = pool.manager if pool else self._new_manager(signer, trust)
            self._pools[key] = _Pool(manager, now)
            if len(self._pools) > MAX_POOLS:
                self._pools.popitem(last=False)
            return manager

    def _drop_idle(self, now: float) -> None:
        while self._pools and now - next(iter(self._pools.values())).used_at > sockets.IDLE_SECONDS:
            self._pools.popitem(last=False)

    def _new_manager(self, signer: Signer, trust: Trust) -> PoolManager:
        if trust not in self._folders or not self._folders[trust].is_intact():
            self._folders[trust] = RootFolder(trust)
        roots = self._folders[trust].path
        key = (signer.fingerprint, roots)
        context = self._contexts.pop(key) if key in self._contexts else new_context(signer, roots)
        self._contexts[key] = context
        if len(self._contexts) > MAX_CONTEXTS:
            self._contexts.popitem(last=False)
        manager = PoolManager(HOSTS_PER_POOL, maxsize=CONNECTIONS_KEPT_PER_HOST, ssl_context=context)
        manager.pool_classes_by_scheme = {"https": sockets.WatchedPool}
        return manager


# A forked child must not write to its parent's connections, nor touch locks that were held at the fork.
_by_process: dict[int, Pools] = {}


def pool_for(signer: Signer, trust: Trust) -> PoolManager:
    process = os.getpid()
    pools = _by_process.get(process) or _by_process.setdefault(process, Pools())
    return pools.get(signer, trust)
