import os
import shutil
import socket
import ssl
import subprocess
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes

from issuance.authority import pools, sockets, transport
from issuance.authority.answers import Verdict
from issuance.authority.roots import ICP_BRASIL_ROOTS, RootFolder, subject_hash
from issuance.authority.transport import Connection, Reply, Trust
from tests.authority import pki


def post(connection, url):
    return connection.request("POST", url, {}, b"note")


def test_the_chain_is_sent_and_the_connection_is_kept_for_the_next_request(server, connection):
    assert post(connection, server.url) == Reply(200, b"shop")
    assert post(replace(connection, timeout=3), server.url) == Reply(200, b"shop")
    assert len({request.port for request in server.requests}) == 1


def test_companies_sending_at_once_each_use_their_own_certificate(server, trust):
    signers = {name: pki.company(name) for name in ("a", "b", "c")}
    names = list(signers) * 20
    with ThreadPoolExecutor(12) as threads:
        replies = threads.map(lambda name: post(Connection(signers[name], trust, 20), server.url), names)
        assert [reply.body.decode() for reply in replies] == names


def test_a_connection_left_idle_is_not_used_again(server, connection, monkeypatch):
    post(connection, server.url)
    monkeypatch.setattr(sockets, "IDLE_SECONDS", 0)
    monkeypatch.setattr(pools.Pools, "_drop_idle", lambda *_: None)  # as when other hosts keep the pool busy
    post(connection, server.url)
    assert len({request.port for request in server.requests}) == 2


def test_only_the_most_recent_pools_keep_their_sockets(server, trust, monkeypatch):
    monkeypatch.setattr(pools, "_by_process", {})
    monkeypatch.setattr(pools, "MAX_POOLS", 2)
    a, b, c = (Connection(pki.company(name), trust, 5) for name in "abc")
    for connection in (a, b, a, c, a, b):
        post(connection, server.url)
    ports = {name: {r.port for r in server.requests if r.company == name} for name in "ab"}
    assert (len(ports["a"]), len(ports["b"])) == (1, 2)


def test_a_forked_child_opens_its_own_connection(server, connection):
    post(connection, server.url)
    if (child := os.fork()) == 0:
        try:
            post(connection, server.url)
            for folder in pools._by_process[os.getpid()]._folders.values():
                shutil.rmtree(folder.path)
        finally:
            os._exit(0)
    os.waitpid(child, 0)
    post(connection, server.url)
    parent, forked, parent_again = (request.port for request in server.requests)
    assert parent == parent_again != forked


def test_a_refused_connection_is_unsent(connection):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        assert post(connection, f"https://127.0.0.1:{closed.getsockname()[1]}").verdict is Verdict.UNSENT


def test_a_handshake_that_hangs_is_unsent(connection):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        answer = post(replace(connection, timeout=0.2), f"https://127.0.0.1:{silent.getsockname()[1]}")
    assert answer.verdict is Verdict.UNSENT
    assert "tempo esgotado" in answer.message


def test_name_resolution_that_hangs_is_unsent(server, connection, monkeypatch):
    released = threading.Event()
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_: released.wait() and [])
    answer = post(replace(connection, timeout=0.1), server.url)
    released.set()
    assert answer.verdict is Verdict.UNSENT


def test_the_public_roots_do_not_trust_a_private_server(server, connection):
    answer = post(replace(connection, trust=Trust(True, ())), server.url)
    assert (answer.verdict, server.requests) == (Verdict.UNSENT, [])
    assert "não é confiável" in answer.message


def test_an_extra_root_is_trusted_beside_the_public_ones(server, connection):
    assert (
        post(replace(connection, trust=Trust(True, connection.trust.extra_roots)), server.url).status == 200
    )


def test_a_server_certificate_for_another_address_is_unsent(server, connection, tmp_path):
    (tmp_path / "other.pem").write_bytes(pki.server_pem("127.0.0.2"))
    server.context.load_cert_chain(tmp_path / "other.pem")
    assert (post(connection, server.url).verdict, server.requests) == (Verdict.UNSENT, [])


def test_a_missing_root_file_is_unsent_and_named(server, connection, tmp_path):
    answer = post(replace(connection, trust=Trust(False, (str(tmp_path / "gone.pem"),))), server.url)
    assert answer.verdict is Verdict.UNSENT
    assert "gone.pem" in answer.message


def test_plain_http_is_never_used(server, connection):
    assert post(connection, server.url.replace("https", "http")).verdict is Verdict.UNSENT


def test_a_refused_client_certificate_is_a_certificate_fault(server, trust):
    stranger = Connection(pki.company("shop", root="Another root"), trust, 5)
    assert post(stranger, server.url).verdict is Verdict.CERTIFICATE


def test_having_no_cipher_in_common_is_not_blamed_on_the_certificate(server, connection):
    server.context.set_ciphers("AES128-SHA")
    assert post(connection, server.url).verdict is Verdict.UNSENT


@pytest.mark.parametrize("cipher", ["ECDHE-RSA-AES128-SHA256", "ECDHE-RSA-AES256-SHA384"])
def test_hosts_that_offer_only_cbc_are_reached(server, connection, cipher):
    server.context.set_ciphers(cipher)
    assert post(connection, server.url).status == 200


def test_the_only_cipher_of_goias_is_offered(connection, tmp_path):
    def names(context):
        return {cipher["name"] for cipher in context.get_ciphers()}

    everything = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    everything.set_ciphers("ALL")
    if "DHE-RSA-AES128-GCM-SHA256" not in names(everything):
        pytest.skip("this build of OpenSSL has no DHE")
    assert "DHE-RSA-AES128-GCM-SHA256" in names(pools.new_context(connection.signer, tmp_path))


@pytest.mark.parametrize(
    "written", [b"", b"\x00\xffnonsense\r\n", b"HTTP/1.1 200 OK\r\nContent-Length: 50\r\n\r\ncut short"]
)
def test_a_reply_that_is_lost_or_broken_is_unknown_and_never_retried(server, connection, written):
    post(connection, server.url)
    server.replies.append(lambda handler: handler.wfile.write(written))
    answer = post(connection, server.url)
    assert (answer.verdict, len(server.requests)) == (Verdict.UNKNOWN, 2)
    assert answer.message.isprintable()
    assert post(connection, server.url).status == 200


@pytest.mark.parametrize(
    "start", [b"HTTP/1.1 200 OK\r\nX: ", b"HTTP/1.1 200 OK\r\nContent-Length: 9999\r\n\r\n"]
)
def test_a_reply_that_trickles_is_cut_off_at_the_deadline(server, connection, start):
    def trickle(handler):
        handler.wfile.write(start)
        for _ in range(9999):
            handler.wfile.write(b"x")
            time.sleep(0.02)

    post(connection, server.url)
    server.replies.append(trickle)
    answer = post(replace(connection, timeout=0.3), server.url)
    assert answer.verdict is Verdict.UNKNOWN
    assert "tempo esgotado" in answer.message


def test_an_oversized_reply_is_unknown_and_its_rest_is_not_the_next_reply(server, connection, monkeypatch):
    monkeypatch.setattr(transport, "MAX_RESPONSE_BYTES", 1000)
    server.replies.append((200, b"x" * 200_000))
    assert post(connection, server.url).verdict is Verdict.UNKNOWN
    assert post(connection, server.url) == Reply(200, b"shop")


def test_a_redirect_is_not_followed(server, connection):
    server.replies.append(
        lambda h: h.wfile.write(b"HTTP/1.1 307 X\r\nLocation: /b\r\nContent-Length: 0\r\n\r\n")
    )
    assert (post(connection, server.url).status, len(server.requests)) == (307, 1)


def test_a_proxy_in_the_environment_is_ignored(server, connection, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", server.url)
    monkeypatch.delenv("NO_PROXY", raising=False)
    assert post(connection, server.url).status == 200


def test_the_key_is_on_disk_only_encrypted_and_only_while_it_loads(connection, tmp_path, monkeypatch):
    seen = []
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(
        ssl.SSLContext,
        "load_cert_chain",
        lambda *_, **__: seen.extend(p.read_text() for p in tmp_path.iterdir()),
    )
    pools.new_context(connection.signer, tmp_path)
    assert "ENCRYPTED" in seen[0]
    assert list(tmp_path.iterdir()) == []


def test_roots_removed_by_a_cleaner_are_written_again(server, trust):
    post(Connection(pki.company("before"), trust, 5), server.url)
    shutil.rmtree(pools._by_process[os.getpid()]._folders[trust].path)
    assert post(Connection(pki.company("after"), trust, 5), server.url).status == 200


def test_the_shipped_roots_are_those_that_iti_publishes():
    roots = x509.load_pem_x509_certificates(ICP_BRASIL_ROOTS.read_bytes())
    assert [root.fingerprint(hashes.SHA256()).hex().upper() for root in roots] == [
        "CAA53FC6091C6951887C976E378F6EF89AA6377C55D97B6475422B71ED7E9B17",
        "6E0BFF069A26994C15DE2C4888CC54AF84882E5495B7FBF66BE9CCFFEC7489F6",
        "1406710058180FA4081AAB3F246F1702429C552A11FA3143B84C88CB3AB8E5E7",
    ]


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs the openssl command")
def test_every_public_root_has_the_name_that_openssl_looks_for():
    folder = RootFolder(Trust(True, ())).path
    ours = {path.name for path in folder.iterdir()}
    for name in ours:
        (folder / name).rename(folder / f"{name}.pem")
    subprocess.run(["openssl", "rehash", folder], check=True)
    assert {path.name[:8] for path in folder.iterdir() if path.is_symlink()} == {name[:8] for name in ours}
    icp_brasil = x509.load_pem_x509_certificates(ICP_BRASIL_ROOTS.read_bytes())
    assert {f"{subject_hash(root)}.0" for root in icp_brasil} < ours
