import os
import threading
from typing import NamedTuple

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from moto.server import DomainDispatcherApplication, ThreadedMotoServer, create_backend_app
from werkzeug.serving import make_server

from accounts.work.jobs import finish_running
from dfe_sync.models import Received
from dfe_sync.sources.turns import QUEUES
from tests.authority import pki
from tests.authority_control import AuthorityControl
from tests.cast import new_cnpj
from tests.native.client import Native, answered
from tests.sources import servers


class Note(NamedTuple):
    key: str
    xml: bytes


@pytest.fixture(scope="session")
def notes(running_simulator):
    """Signed notes between strangers, as a carrier gets them."""
    control = AuthorityControl(running_simulator)
    keys = control.post("/distribution", cnpj=new_cnpj(), role="carrier", count=8, by_key_only=True)["keys"]
    url = f"{running_simulator.control_url}/distribution/xml"
    return [Note(key, control.session.get(url, params={"key": key}).content) for key in keys]


class Caller(Native):
    def __init__(self, member):
        super().__init__(member)
        self.member = member

    def add(self, server, **changes):
        """The new source's path."""
        body = {"empresa_id": self.member.id, **server.fields, **changes}
        return f"/v1/fontes/{answered(self.post('/v1/fontes', body), 201)['id']}"

    def read(self, path):
        return answered(self.get(path), 200)

    def results(self, path):
        rows = answered(self.get(f"{path}/arquivos", limite=200), 200)["dados"]
        return {row["arquivo"]: row["resultado"] for row in rows}

    def send(self, files, status=200):
        parts = [SimpleUploadedFile(name, content) for name, content in files.items()]
        form = {"empresa_id": self.member.id, "arquivo": parts}
        return answered(self.upload("/v1/recebidas/importacao", form), status)

    def held(self):
        """The keys of the company's received documents."""
        return set(Received.objects.filter(profile=self.member.profile).values_list("key", flat=True))


def one_turn():
    """A turn for each source that is due. Answers how many there were."""
    started = sum(queue.start_due() for queue in QUEUES.values())
    finish_running()
    return started


def drain():
    while one_turn():
        pass


@pytest.fixture
def api(shop):
    return Caller(shop)


@pytest.fixture(scope="session")
def tls_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tls")
    (folder / "root.pem").write_bytes(pki.pem(pki.authority()))
    (folder / "server.pem").write_bytes(pki.server_pem())
    return folder


@pytest.fixture(autouse=True)
def trusted_root(settings, tls_files):
    settings.EXTRA_ROOTS = [str(tls_files / "root.pem")]


@pytest.fixture
def ftp(tmp_path):
    with servers.ftp_server(tmp_path) as server:
        yield server


@pytest.fixture
def old_ftp(tmp_path):
    with servers.ftp_server(tmp_path, without=["MLSD"]) as server:
        yield server


@pytest.fixture
def ftps(tmp_path, tls_files):
    with servers.ftp_server(tmp_path, tls_files / "server.pem") as server:
        yield server


@pytest.fixture
def implicit_ftps(tmp_path, tls_files):
    with servers.ftp_server(tmp_path, tls_files / "server.pem", **servers.IMPLICIT_TLS) as server:
        server.fields["seguranca"] = "tls"
        yield server


@pytest.fixture
def sftp(tmp_path):
    with servers.sftp_server(tmp_path) as server:
        yield server


@pytest.fixture(scope="session")
def moto_port():
    server = ThreadedMotoServer(servers.HOST, 0, verbose=False)
    server.start()
    yield server.get_host_and_port()[1]
    server.stop()


@pytest.fixture
def s3(moto_port):
    return servers.Bucket(moto_port)


@pytest.fixture
def secure_s3(s3, tls_files):
    """The same bucket, behind TLS."""
    certificate = str(tls_files / "server.pem")
    app = DomainDispatcherApplication(create_backend_app)
    server = make_server(servers.HOST, 0, app, threaded=True, ssl_context=(certificate, certificate))
    threading.Thread(target=server.serve_forever, args=[0.01]).start()
    s3.fields |= {"porta": server.port, "seguranca": "tls"}
    yield s3
    server.shutdown()


@pytest.fixture(scope="session")
def dovecot_ports():
    if not servers.DOVECOT:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("dovecot-imapd is not installed")
    with servers.dovecot() as ports:
        yield ports


@pytest.fixture
def imap(dovecot_ports):
    mailbox = servers.Mailbox(dovecot_ports)
    yield mailbox
    mailbox.client.shutdown()


@pytest.fixture
def server(request):
    """For tests that are parametrized by the name of one of the fixtures above."""
    return request.getfixturevalue(request.param)


def on(*names):
    return pytest.mark.parametrize("server", names, indirect=True)
