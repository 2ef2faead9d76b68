"""What holds for each service, and what is particular to one."""

import io
import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import paramiko
import pytest

from accounts import address_guard
from dfe_sync.models import Piece
from dfe_sync.sources import turns
from dfe_sync.sources.services import s3 as s3_service
from dfe_sync.sources.services.folders import Listed
from dfe_sync.sources.services.ftp import from_list
from tests.native.client import answered
from tests.sources import servers
from tests.sources.conftest import drain, on, one_turn
from tests.sources.files import in_latin_1, mail, zipped

FOLDERS = ("ftp", "old_ftp", "ftps", "sftp", "s3")


def check(api, path):
    return answered(api.post(f"{path}/teste"), 200)


@on("imap", "implicit_ftps", "secure_s3", *FOLDERS)
def test_a_source_is_read_once_and_left_as_it_was(api, server, notes, clock):
    server.put("NOTA [1] ação.XML", b"\xef\xbb\xbf" + notes[0].xml)
    server.put("lote.Zip", zipped({"a.xml": in_latin_1(notes[1].xml), "grande.pdf": os.urandom(200_000)}))
    server.put("danfe.pdf", b"%PDF-1.4")
    before, path = server.snapshot(), api.add(server)
    assert check(api, path) == {"ok": True, "mensagem": None}
    assert api.held() == set()
    drain()
    assert api.held() == {notes[0].key, notes[1].key}
    results = {name.split("/")[-1]: outcome for name, outcome in api.results(path).items()}
    assert results == {
        "NOTA [1] ação.XML": "importado",
        "a.xml": "importado",
        "grande.pdf": "ignorado",
        "danfe.pdf": "ignorado",
    }
    assert set(Piece.objects.values_list("origin", "confirmed")) == {(server.fields["tipo"], False)}
    assert server.snapshot() == before
    first = api.read(f"{path}/arquivos")["dados"]

    server.put("0 nova.xml", notes[2].xml)
    clock.skip(minutes=9)
    assert one_turn() == 0
    clock.skip(minutes=1, seconds=1)
    drain()
    assert notes[2].key in api.held()
    assert api.read(f"{path}/arquivos")["dados"][1:] == first
    assert api.read(path)["situacao"] == "em_dia"


@on("imap", *FOLDERS)
def test_turns_go_on_from_where_the_last_one_stopped(api, server, notes, monkeypatch):
    monkeypatch.setattr(turns, "TURN_SECONDS", 0)
    monkeypatch.setattr(turns, "LOOK_AHEAD", 2)
    monkeypatch.setattr(s3_service, "PAGE", 2)
    for name, note in zip(["a/1.xml", "a/b/2.xml", "a/c.xml", "a.xml", "z/4.xml"], notes, strict=False):
        server.put(name, note.xml)
    api.add(server)
    counts = []
    while one_turn():
        counts.append(len(api.held()))
    assert counts == [1, 2, 3, 4, 5]


@on(*FOLDERS)
def test_a_file_that_was_still_being_written_is_read_again(api, server, notes, clock):
    server.put("entrada/nota.xml", notes[0].xml[:900])
    server.put("fora.xml", notes[1].xml)
    path = api.add(server, pasta="entrada")
    drain()
    assert api.results(path) == {"nota.xml": "erro"}
    server.put("entrada/nota.xml", notes[0].xml)
    clock.skip(minutes=11)
    drain()
    assert [row["resultado"] for row in api.read(f"{path}/arquivos")["dados"]] == ["importado"]
    assert api.held() == {notes[0].key}


def test_a_file_that_is_filled_in_with_no_change_of_size_or_time_is_read_again(api, ftp, notes, clock):
    for content in (bytes(len(notes[0].xml)), notes[0].xml):
        ftp.put("nota.xml", content)
        os.utime(ftp.root / "nota.xml", (1e9, 1e9))
        if not ftp.downloads:
            api.add(ftp)
        drain()
        clock.skip(minutes=11)
    assert api.held() == {notes[0].key}


def test_only_new_files_that_may_hold_notes_are_downloaded(api, old_ftp, notes, clock):
    for name, content in {"nota.xml": notes[0].xml, "ruim.xml": b"<a", "danfe.pdf": b"%PDF"}.items():
        old_ftp.put(name, content)
    (old_ftp.root / "circulo").symlink_to(old_ftp.root)
    api.add(old_ftp)
    for _ in range(4):
        drain()
        clock.skip(minutes=11)
    assert sorted(old_ftp.downloads) == ["nota.xml", "ruim.xml", "ruim.xml"]


@on("imap", "ftp", "ftps", "sftp")
def test_a_wrong_password_pauses_the_source_until_it_is_mended(api, server, notes):
    server.put("nota.xml", notes[0].xml)
    path = api.add(server, senha="errada")
    assert one_turn() == 1
    assert one_turn() == 0
    assert api.read(path)["situacao"] == "pausada_por_erro"
    assert "recusados" in api.read(path)["motivo"]
    answered(api.patch(path, {"senha": server.fields["senha"]}), 200)
    drain()
    assert api.held() == {notes[0].key}


@on("imap", "ftp", "sftp", "s3")
def test_a_missing_folder_or_bucket_is_named(api, server):
    field = "bucket" if "bucket" in server.fields else "pasta"
    assert field in check(api, api.add(server, **{field: "nenhum"}))["mensagem"]


@on("imap", "ftps", "implicit_ftps", "secure_s3")
def test_a_certificate_from_an_unknown_root_or_for_another_name_is_refused(api, server, settings):
    assert "certificado TLS" in check(api, api.add(server, host="localhost"))["mensagem"]
    settings.EXTRA_ROOTS = []
    assert "certificado TLS" in check(api, api.add(server))["mensagem"]


@on("imap", "ftp", "sftp", "s3")
def test_a_name_that_resolves_to_a_private_address_is_not_reached(api, server, settings):
    settings.ALLOWED_PRIVATE_NETWORKS = []
    path = api.add(server, host="localhost")
    drain()
    assert api.read(path)["situacao"] == "pausada_por_erro"
    assert "privado" in api.read(path)["motivo"]


def test_ftp_is_never_downgraded_to_plain_text(api, ftp):
    assert "não oferece TLS" in check(api, api.add(ftp, seguranca="starttls"))["mensagem"]


def test_ftp_data_connections_pass_the_guard_and_go_to_the_server_itself(api, tmp_path, notes, monkeypatch):
    hosts, connect = [], address_guard.connect
    monkeypatch.setattr(
        address_guard, "connect", lambda host, *rest: hosts.append(host) or connect(host, *rest)
    )
    with servers.ftp_server(tmp_path, masquerade_address="127.0.0.2") as server:
        server.put("nota.xml", notes[0].xml)
        api.add(server)
        drain()
    assert api.held() == {notes[0].key}
    assert hosts == ["127.0.0.1"] * 3


@on("ftp", "sftp")
def test_a_file_name_in_latin_1_does_not_stop_a_folder(api, server, notes):
    server.put(os.fsdecode("relatório.pdf".encode("latin-1")), b"%PDF")
    server.put("z.xml", notes[0].xml)
    api.add(server)
    drain()
    assert api.held() == {notes[0].key}


@pytest.mark.parametrize(
    ("line", "listed"),
    [
        (
            "-rw-r--r--    1 1001     1001   7012 Jan 02 10:15 a 1.xml",
            ("a 1.xml", False, 7012, "Jan 02 10:15"),
        ),
        ("drwxr-xr-x 2 ftp ftp 4096 Dez  5  2025 2025", ("2025", True, 4096, "Dez  5  2025")),
        ("01-02-27  10:15AM                 7012 a 1.xml", ("a 1.xml", False, 7012, "01-02-27  10:15AM")),
        ("01-02-27  10:15AM       <DIR>          notas", ("notas", True, 0, "01-02-27  10:15AM")),
    ],
)
def test_unix_and_windows_listings_are_understood(line, listed):
    assert from_list(line) == Listed(*listed)


def test_a_withheld_file_is_reported_and_the_rest_are_read(api, sftp, notes):
    sftp.put("proibido.xml", notes[0].xml)
    sftp.put("z.xml", notes[1].xml)
    path = api.add(sftp)
    drain()
    assert api.results(path) == {"proibido.xml": "erro", "z.xml": "importado"}


def test_a_changed_host_key_gets_no_password_until_it_is_accepted(api, sftp):
    path = api.add(sftp)
    drain()
    assert api.read(path)["chave_do_servidor"] == sftp.host_key.fingerprint
    sftp.host_key, sftp.passwords_seen = paramiko.ECDSAKey.generate(), 0
    assert sftp.host_key.fingerprint in check(api, path)["mensagem"]
    assert sftp.passwords_seen == 0
    answered(api.patch(path, {"chave_do_servidor": sftp.host_key.fingerprint}), 200)
    assert check(api, path)["ok"]


def test_sftp_signs_in_with_a_private_key_and_its_passphrase(api, sftp):
    sftp.user_key, text = paramiko.ECDSAKey.generate(), io.StringIO()
    sftp.user_key.write_private_key(text, "frase")
    assert check(api, api.add(sftp, chave_privada=text.getvalue(), senha="frase"))["ok"]
    assert sftp.passwords_seen == 0


def test_forwarded_mail_is_read_over_starttls_from_a_folder_with_accents(api, imap, notes):
    folder = '"Notas de servi&AOc-o"'
    imap.client.create(folder)
    imap.deliver(mail({"": mail({"n.zip": zipped({"n.xml": notes[0].xml})})}, "Enc: emissão"), folder)
    imap.deliver(mail({}, "Bom dia"), folder)
    path = api.add(imap, porta=imap.ports["plain"], seguranca="starttls", pasta="Notas de serviço")
    drain()
    assert api.results(path) == {
        "1.eml (Enc: emissão)/n.zip/n.xml": "importado",
        "2.eml (Bom dia)": "ignorado",
    }


def test_a_mailbox_with_another_uidvalidity_is_read_from_the_start(api, imap, notes, clock):
    imap.client.create("Notas")
    imap.put("a.xml", notes[0].xml, "Notas")
    api.add(imap, pasta="Notas")
    drain()
    imap.client.delete("Notas")
    imap.client.create("Notas")
    imap.put("b.xml", notes[1].xml, "Notas")
    clock.skip(minutes=11)
    drain()
    assert api.held() == {notes[0].key, notes[1].key}


def test_mail_deleted_by_its_owner_makes_no_later_message_be_missed(api, imap, notes, clock):
    for note in notes[:3]:
        imap.put("a.xml", note.xml)
    api.add(imap)
    drain()
    imap.client.select("INBOX")
    imap.client.store("2:3", "+FLAGS", r"\Deleted")
    imap.client.expunge()
    imap.put("b.xml", notes[3].xml)
    clock.skip(minutes=11)
    drain()
    assert api.held() == {note.key for note in notes[:4]}


def test_s3_uses_only_the_sources_own_credentials_and_host(api, s3, monkeypatch):
    seen = []

    class Redirecting(BaseHTTPRequestHandler):
        def do_GET(self):
            seen.append(self.headers)
            self.send_response(307)
            self.send_header("Location", f"http://127.0.0.1:{s3.fields['porta']}{self.path}")
            self.send_header("x-amz-bucket-region", "sa-east-1")
            self.end_headers()

    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_PROFILE"):
        monkeypatch.setenv(name, "DOOPERADOR")
    s3_service._session.cache_clear()
    with HTTPServer((servers.HOST, 0), Redirecting) as redirecting:
        threading.Thread(target=redirecting.serve_forever, args=[0.01]).start()
        answer = check(api, api.add(s3, porta=redirecting.server_port))
        redirecting.shutdown()
    assert "307" in answer["mensagem"]
    assert seen
    assert all("CHAVEDOCLIENTE" in str(each) and "DOOPERADOR" not in str(each) for each in seen)
