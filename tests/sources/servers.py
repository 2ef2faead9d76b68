"""Real servers on loopback. Each has `put(name, content)`, `snapshot()` and the `fields` of a source for it."""

import grp
import imaplib
import os
import pwd
import shutil
import socket
import subprocess
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

import boto3
import paramiko
from pyftpdlib.authorizers import DummyAuthorizer
from pyftpdlib.handlers import FTPHandler, TLS_FTPHandler
from pyftpdlib.ioloop import IOLoop
from pyftpdlib.servers import FTPServer

from tests.authority import pki
from tests.sources.files import mail

HOST, USER, PASSWORD = "127.0.0.1", "fiscal", 'se"nha çom espaço'
DOVECOT = shutil.which("dovecot", path=f"{os.environ['PATH']}:/usr/sbin")


def free_port():
    with socket.create_server((HOST, 0)) as listener:
        return listener.getsockname()[1]


class Folder:
    def __init__(self, root, kind, port, **fields):
        self.root = root
        self.fields = {
            "tipo": kind,
            "host": HOST,
            "porta": port,
            "usuario": USER,
            "senha": PASSWORD,
            **fields,
        }

    def put(self, name, content):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)

    def snapshot(self):
        files = [path for path in self.root.rglob("*") if path.is_file()]
        return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files}


@contextmanager
def ftp_server(root, certificate=None, without=(), **options):
    """The user may write and delete, so that doing so would show."""
    users, downloads = DummyAuthorizer(), []
    users.add_user(USER, PASSWORD, str(root), perm="elradfmw")
    base = TLS_FTPHandler if certificate else FTPHandler
    members = {
        "authorizer": users,
        "auth_failed_timeout": 0.001,
        "proto_cmds": {name: spec for name, spec in base.proto_cmds.items() if name not in without},
        "on_file_sent": lambda self, path: downloads.append(os.path.basename(path)),
        **options,
    }
    if certificate:
        members |= {"certfile": str(certificate), "tls_control_required": True, "tls_data_required": True}
    server, stop = FTPServer((HOST, 0), type("Handler", (base,), members), IOLoop()), threading.Event()

    def serve():
        while not stop.is_set():
            server.ioloop.loop(0.02, blocking=False)
        server.close_all()

    thread = threading.Thread(target=serve)
    thread.start()
    folder = Folder(root, "ftp", server.address[1], **({} if certificate else {"seguranca": "nenhuma"}))
    folder.downloads = downloads
    try:
        yield folder
    finally:
        stop.set()
        thread.join()


# Makes an FTPS server shake hands before it greets.
IMPLICIT_TLS = {
    "handle": lambda self: self.secure_connection(self.ssl_context),
    "handle_ssl_established": FTPHandler.handle,
}


class _SshUsers(paramiko.ServerInterface):
    def __init__(self, folder):
        self.folder = folder

    def get_allowed_auths(self, username):
        return "password,publickey"

    def check_auth_password(self, username, password):
        self.folder.passwords_seen += 1
        return paramiko.AUTH_SUCCESSFUL if (username, password) == (USER, PASSWORD) else paramiko.AUTH_FAILED

    def check_auth_publickey(self, username, key):
        return paramiko.AUTH_SUCCESSFUL if key == self.folder.user_key else paramiko.AUTH_FAILED

    def check_channel_request(self, kind, chanid):
        return paramiko.OPEN_SUCCEEDED


class _SftpFiles(paramiko.SFTPServerInterface):
    def __init__(self, server):
        self.root = os.fsencode(server.folder.root)

    def list_folder(self, path):
        try:
            entries = list(os.scandir(self.root + path.encode()))
        except OSError:
            return paramiko.SFTP_NO_SUCH_FILE
        return [_Attributes.from_stat(each.stat(follow_symlinks=False), each.name) for each in entries]

    def open(self, path, flags, attr):
        if "proibido" in path:
            return paramiko.SFTP_PERMISSION_DENIED
        handle = paramiko.SFTPHandle(flags)
        handle.readfile = open(self.root + path.encode(), "rb")  # noqa: SIM115
        handle.stat = lambda: paramiko.SFTPAttributes.from_stat(os.fstat(handle.readfile.fileno()))
        return handle


class _Attributes(paramiko.SFTPAttributes):
    def __str__(self):
        return "long name"  # paramiko's own needs the name as text


@contextmanager
def sftp_server(root):
    transports = []

    def serve():
        with suppress(OSError):
            while True:
                sock = listener.accept()[0]
                sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                transports.append(transport := paramiko.Transport(sock))
                transport.add_server_key(folder.host_key)
                transport.set_subsystem_handler("sftp", paramiko.SFTPServer, _SftpFiles)
                transport.start_server(threading.Event(), _SshUsers(folder))

    with socket.create_server((HOST, 0)) as listener:
        folder = Folder(root, "sftp", listener.getsockname()[1])
        folder.host_key, folder.user_key, folder.passwords_seen = paramiko.ECDSAKey.generate(), None, 0
        threading.Thread(target=serve, daemon=True).start()
        try:
            yield folder
        finally:
            listener.shutdown(socket.SHUT_RDWR)
            for transport in transports:
                transport.close()


class Bucket:
    def __init__(self, port):
        self.name = f"notas-{uuid4().hex}"
        self.client = boto3.client(
            "s3",
            "us-east-1",
            endpoint_url=f"http://{HOST}:{port}",
            aws_access_key_id="a",
            aws_secret_access_key="b",
        )
        self.client.create_bucket(Bucket=self.name)
        self.fields = {"tipo": "s3", "host": HOST, "porta": port, "seguranca": "nenhuma", "bucket": self.name}
        self.fields |= {"usuario": "CHAVEDOCLIENTE", "senha": PASSWORD}

    def put(self, name, content):
        self.client.put_object(Bucket=self.name, Key=name, Body=content)

    def snapshot(self):
        return self.client.list_objects_v2(Bucket=self.name)["Contents"]


DOVECOT_CONFIG = """
base_dir = {root}/run
state_dir = {root}/state
log_path = {root}/log
protocols = imap
listen = 127.0.0.1
ssl_cert = <{root}/server.pem
ssl_key = <{root}/server.pem
auth_failure_delay = 0
default_internal_user = {user}
default_internal_group = {group}
default_login_user = {user}
first_valid_uid = 1
mail_location = maildir:~/Maildir
mail_fsync = never
passdb {{
  driver = static
  args = nodelay=y password=segredo
}}
userdb {{
  driver = static
  args = uid={user} gid={group} home={root}/mail/%u
}}
service anvil {{
  chroot =
  unix_listener anvil-auth-penalty {{
    mode = 0
  }}
}}
service imap-login {{
  chroot =
  inet_listener imap {{
    port = {plain}
  }}
  inet_listener imaps {{
    port = {secure}
  }}
}}
"""


@contextmanager
def dovecot():
    """Yields its plain and TLS ports. It refuses to keep mail as root, and needs a short path for its sockets."""
    user = pwd.getpwnam("nobody") if os.getuid() == 0 else pwd.getpwuid(os.getuid())
    ports = {"plain": free_port(), "secure": free_port()}
    with tempfile.TemporaryDirectory(prefix="dovecot-", dir="/tmp", ignore_cleanup_errors=True) as name:
        root = Path(name)
        root.chmod(0o755)
        (root / "mail").mkdir()
        os.chown(root / "mail", user.pw_uid, user.pw_gid)
        (root / "server.pem").write_bytes(pki.server_pem())
        group = grp.getgrgid(user.pw_gid).gr_name
        (root / "conf").write_text(DOVECOT_CONFIG.format(root=root, user=user.pw_name, group=group, **ports))
        process = subprocess.Popen([DOVECOT, "-F", "-c", root / "conf"])
        try:
            for _ in range(400):
                with suppress(OSError), socket.create_connection((HOST, ports["plain"])):
                    break
                assert process.poll() is None, "Dovecot did not start"
                time.sleep(0.05)
            yield ports
        finally:
            process.terminate()
            process.wait()


class Mailbox:
    def __init__(self, ports):
        self.ports, user = ports, uuid4().hex
        self.client = imaplib.IMAP4(HOST, ports["plain"], timeout=20)
        self.client.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.client.login(user, "segredo")
        self.fields = {
            "tipo": "imap",
            "host": HOST,
            "porta": ports["secure"],
            "usuario": user,
            "senha": "segredo",
        }

    def put(self, name, content, folder="INBOX"):
        self.deliver(mail({name: content}), folder)

    def deliver(self, message, folder="INBOX"):
        assert self.client.append(folder, None, None, message.as_bytes())[0] == "OK"

    def snapshot(self):
        self.client.select("INBOX", readonly=True)
        return self.client.fetch("1:*", "(UID FLAGS RFC822.SIZE)")[1]
