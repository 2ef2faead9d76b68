import socket
import threading
import time
from contextlib import suppress
from datetime import timedelta
from functools import partial

import pytest
from django.utils import timezone

from accounts.work.jobs import finish_running
from dfe_sync.documents import importer
from dfe_sync.models import FileResult, Source
from dfe_sync.sources import intake, registry, turns
from dfe_sync.sources.services.ftp import FtpReader
from tests.dfe.feeds import open_alarms
from tests.native.client import answered
from tests.sources import servers
from tests.sources.conftest import drain, one_turn
from tests.sources.files import zipped


def test_an_outage_is_tried_three_times_at_once_and_then_with_back_off(api, ftp, clock):
    path = api.add(ftp, porta=servers.free_port())
    assert [one_turn() for _ in range(4)] == [1, 1, 1, 0]
    assert api.read(path)["motivo"] == "O servidor recusou a conexão."
    assert open_alarms() == []
    waits = []
    for _ in range(8):
        waits.append(round((Source.objects.get().due_at - timezone.now()) / timedelta(minutes=1)))
        clock.skip(minutes=waits[-1], seconds=1)
        drain()
    assert waits == [1, 2, 4, 8, 16, 32, 60, 60]
    assert open_alarms() == ["source_stopped"]


def test_a_faulty_source_resumes_by_itself_once_the_server_is_mended(api, ftp, notes, clock):
    path = api.add(ftp, pasta="entrada")
    drain()
    assert (api.read(path)["situacao"], open_alarms()) == ("pausada_por_erro", ["source_stopped"])
    ftp.put("entrada/nota.xml", notes[0].xml)
    clock.skip(minutes=31)
    drain()
    assert (api.read(path)["situacao"], api.held()) == ("em_dia", {notes[0].key})
    assert open_alarms() == []


@pytest.mark.parametrize("end", [registry.remove_source, partial(registry.change_source, paused=True)])
def test_a_faulty_source_that_is_removed_or_paused_leaves_no_alarm(api, ftp, end):
    api.add(ftp, senha="errada")
    drain()
    assert open_alarms() == ["source_stopped"]
    end(Source.objects.get())
    assert open_alarms() == []


def test_a_source_with_more_to_read_goes_behind_the_others(api, ftp, notes, monkeypatch):
    monkeypatch.setattr(turns, "TURN_SECONDS", 0)
    monkeypatch.setattr(turns.QUEUES["ftp"], "threads", 1)
    for index, folder in enumerate(["grande", "grande", "grande", "pequena"]):
        ftp.put(f"{folder}/{index}.xml", notes[index].xml)
    api.add(ftp, pasta="grande")
    api.add(ftp, pasta="pequena")
    drain()
    assert ftp.downloads == ["0.xml", "3.xml", "1.xml", "2.xml"]


def test_a_silent_host_delays_no_other(api, ftp, notes):
    ftp.put("nota.xml", notes[0].xml)
    with socket.create_server((servers.HOST, 0)) as silent:
        for _ in range(10):
            api.add(ftp, porta=silent.getsockname()[1])
        api.add(ftp, host="localhost")
        assert turns.QUEUES["ftp"].start_due() == 5
        for _ in range(500):
            if api.held():
                break
            time.sleep(0.02)
        assert api.held() == {notes[0].key}
        assert Source.objects.filter(host=servers.HOST).exclude(lease_token=None).count() == 4
    finish_running()


@pytest.mark.parametrize("kind", ["imap", "ftp", "sftp", "s3"])
def test_a_server_that_drips_is_cut_off(api, ftp, kind, monkeypatch):
    def drip():
        with suppress(OSError), listener.accept()[0] as sock:
            while sock.send(b"2"):
                time.sleep(0.02)

    monkeypatch.setattr(registry, "CHECK_SECONDS", 0.3)
    extra = {"sftp": {"seguranca": "ssh"}, "s3": {"bucket": "notas"}}.get(kind, {})
    with socket.create_server((servers.HOST, 0)) as listener:
        threading.Thread(target=drip, daemon=True).start()
        path = api.add(ftp, tipo=kind, porta=listener.getsockname()[1], **extra)
        assert answered(api.post(f"{path}/teste"), 200)["mensagem"] == "O servidor não respondeu a tempo."


def test_a_file_that_always_breaks_the_connection_does_not_block_the_rest(
    api, ftp, notes, clock, monkeypatch
):
    def download(self, path, real=FtpReader.download):
        if path.endswith("b.xml"):
            raise ConnectionResetError
        return real(self, path)

    monkeypatch.setattr(FtpReader, "download", download)
    for name, note in zip("abc", notes, strict=False):
        ftp.put(f"{name}.xml", note.xml)
    path = api.add(ftp)
    drain()
    clock.skip(minutes=2)
    drain()
    assert api.results(path) == {"a.xml": "importado", "b.xml": "erro", "c.xml": "importado"}


@pytest.mark.parametrize("failing_commit", [1, 2, 3])
def test_a_failed_commit_loses_and_repeats_nothing(api, imap, notes, monkeypatch, failing_commit):
    calls = []

    def store(*arguments, real=intake.store):
        calls.append(real(*arguments))
        if len(calls) == failing_commit:
            raise RuntimeError("crash")
        return calls[-1]

    monkeypatch.setattr(intake, "store", store)
    monkeypatch.setattr(intake, "ENTRIES_PER_COMMIT", 2)
    imap.put("a.xml", notes[0].xml)
    imap.put("b.zip", zipped({f"{note.key}.xml": note.xml for note in notes[1:5]}))
    api.add(imap)
    drain()
    assert len(calls) > failing_commit
    assert sorted(FileResult.objects.values_list("key", "outcome")) == sorted(
        (note.key, "imported") for note in notes[:5]
    )


def test_a_source_that_is_paused_during_its_turn_imports_nothing_more(api, ftp, notes, monkeypatch):
    def download(self, path, real=FtpReader.download):
        registry.change_source(Source.objects.get(), paused=True)
        return real(self, path)

    ftp.put("nota.xml", notes[0].xml)
    path = api.add(ftp)
    with monkeypatch.context() as patch:
        patch.setattr(FtpReader, "download", download)
        drain()
    assert (api.read(path)["situacao"], api.held()) == ("pausada", set())
    answered(api.patch(path, {"pausada": False}), 200)
    drain()
    assert api.held() == {notes[0].key}


def test_a_document_that_crashes_the_reader_does_not_stall_a_mailbox(api, imap, notes, monkeypatch):
    def read(xml, real=importer.read):
        return 1 / 0 if xml == notes[0].xml else real(xml)

    monkeypatch.setattr(importer, "read", read)
    imap.put("a.xml", notes[0].xml)
    imap.put("b.xml", notes[1].xml)
    path = api.add(imap)
    drain()
    assert api.results(path) == {"1.eml (Notas)/a.xml": "erro", "2.eml (Notas)/b.xml": "importado"}
