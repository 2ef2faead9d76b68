"""Each kind of source, on a real server, from adding it until it is up to date. One note a file or message."""

import json
import logging
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from moto.server import ThreadedMotoServer

from benchmarks.received import importing_company, offer, originals, seconds_until
from benchmarks.timing import Row, at_most, duration
from dfe_sync.models import Received
from tests.cast import new_cnpj
from tests.sources import servers

WARM_UP, SMALL, LARGE = 20, 400, 4000
SLOWER = {"S3": 4}  # moto itself takes most of the time, so it gets fewer files


def makers(stack):
    """For each kind, a function that gives an empty server."""

    def folder():
        return Path(stack.enter_context(tempfile.TemporaryDirectory()))

    def mailbox():
        box = servers.Mailbox(ports)
        box.fields |= {"porta": ports["plain"], "seguranca": "nenhuma"}
        return box

    ports = stack.enter_context(servers.dovecot())
    moto = ThreadedMotoServer(servers.HOST, 0, verbose=False)
    moto.start()
    stack.callback(moto.stop)
    return {
        "IMAP": mailbox,
        "FTP": lambda: stack.enter_context(servers.ftp_server(folder())),
        "SFTP": lambda: stack.enter_context(servers.sftp_server(folder())),
        "S3": lambda: servers.Bucket(moto.get_host_and_port()[1]),
    }


def read(bench, server, files):
    for name, xml in files:
        server.put(name, xml)
    company, api = importing_company(bench), bench.native()
    start = time.perf_counter()
    source = api.call("POST", "/v1/fontes", json.dumps({"empresa_id": company.id, **server.fields}))
    path = f"/v1/fontes/{source['id']}"
    seconds = seconds_until(lambda: api.call("GET", path)["situacao"] not in ("na_fila", "lendo"), start)
    assert Received.objects.filter(profile=company.profile).count() == len(files), api.call("GET", path)
    return seconds


def run(bench):
    logging.disable(logging.INFO)  # the servers log each request
    notes = list(originals(bench, offer(bench, new_cnpj(), LARGE, by_key_only=True)).items())
    with ExitStack() as stack:
        for kind, empty_server in makers(stack).items():
            few, many = (size // SLOWER.get(kind, 1) for size in (SMALL, LARGE))
            _, small, large = (read(bench, empty_server(), notes[-size:]) for size in (WARM_UP, few, many))
            yield Row(
                f"Reading {many:,} notes by {kind}",
                duration(large),
                "",
                f"{few:,} notes, {duration(small)}",
                *at_most(large / small, 12),
            )
