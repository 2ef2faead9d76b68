import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dfe_sync.models import Piece, Source, UploadedFile
from dfe_sync.sources import intake, turns, unpacking
from dfe_sync.sources.unpacking import unpack
from dfe_sync.sources.uploads import forget_old_uploads
from tests.native.client import answered
from tests.sources.conftest import drain
from tests.sources.files import in_latin_1, mail, zipped

ROUTE = "/v1/recebidas/importacao"


def test_each_file_of_an_upload_gets_its_result(api, notes):
    archive = {
        "Março/NOTA.XML": in_latin_1(notes[0].xml),
        "dentro.ZIP": zipped({"bom.xml": b"\xef\xbb\xbf" + notes[1].xml}),
        "nota.xml.txt": notes[2].xml,
        "enc.eml": mail({"": mail({"sem extensão": notes[3].xml})}).as_bytes(),
        "__MACOSX/._NOTA.XML": b"\0\5",
        "danfe.pdf": b"%PDF",
        "planilha.xlsx": zipped({"sheet.xml": b"<a/>"}),
        "outras.rar": b"Rar!",
        "cortada.xml": notes[4].xml[:500],
    }
    answer = api.send({"notas.zip": zipped(archive), "solta.xml": notes[5].xml})
    assert {row["arquivo"]: (row["resultado"], row["chave"]) for row in answer["arquivos"]} == {
        "notas.zip/Março/NOTA.XML": ("importado", notes[0].key),
        "notas.zip/dentro.ZIP/bom.xml": ("importado", notes[1].key),
        "notas.zip/nota.xml.txt": ("importado", notes[2].key),
        "notas.zip/enc.eml (Notas)/sem extensão": ("importado", notes[3].key),
        "notas.zip/danfe.pdf": ("ignorado", None),
        "notas.zip/planilha.xlsx": ("ignorado", None),
        "notas.zip/outras.rar": ("erro", None),
        "notas.zip/cortada.xml": ("erro", None),
        "solta.xml": ("importado", notes[5].key),
    }
    assert [answer[name] for name in ("importados", "ja_existentes", "ignorados", "com_erro")] == [5, 0, 2, 2]
    assert list(Piece.objects.values_list("signature_valid", flat=True)) == [True] * 5
    assert len(answered(api.get(answer["arquivos_url"], resultado="erro"), 200)["dados"]) == 2
    assert api.send({"de novo.xml": notes[5].xml})["ja_existentes"] == 1


def test_a_note_of_the_other_environment_is_refused(api, notes):
    answer = api.send({"a.xml": notes[0].xml.replace(b"<tpAmb>2", b"<tpAmb>1")})
    assert (answer["com_erro"], api.held()) == (1, set())
    assert "produção" in answer["arquivos"][0]["mensagem"]


def test_an_upload_too_large_for_one_turn_is_finished_by_the_queue(api, notes, monkeypatch, clock):
    monkeypatch.setattr(turns, "TURN_SECONDS", 0)
    monkeypatch.setattr(intake, "ENTRIES_PER_COMMIT", 3)
    first = api.send({"notas.zip": zipped({f"{note.key}.xml": note.xml for note in notes})}, 202)
    assert (first["situacao"], first["importados"]) == ("em_andamento", 3)
    drain()
    last = api.read(f"{ROUTE}/{first['id']}")
    assert (last["situacao"], last["importados"], len(last["arquivos"])) == ("concluida", 8, 8)
    assert not UploadedFile.objects.exists()
    clock.skip(days=31)
    forget_old_uploads()
    assert (Source.objects.count(), len(api.held())) == (0, 8)


def test_a_request_without_a_file_says_what_to_send(api, shop):
    assert answered(api.upload(ROUTE, {"empresa_id": shop.id}), 422)["campo"] == "arquivo"
    assert "@" in answered(api.upload(ROUTE, {"empresa_id": shop.id, "arquivo": "a.zip"}), 422)["mensagem"]
    assert "multipart" in answered(api.post(ROUTE, {}), 400)["mensagem"]


def nested(depth):
    return zipped({"a.zip": nested(depth - 1)} if depth else {"a.xml": b"<a/>"})


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (lambda: b"", "danificado"),
        (lambda: zipped({"a.xml": b"<a/>"})[:-30], "danificado"),
        (lambda: zipped({"a.xml": b"<a/>"}, zipfile.ZIP_BZIP2), "compressão"),
        (lambda: zipped({"a.xml": bytes(5 * 2**20)}), "passa de 4 MB"),
        (lambda: zipped({f"{n}.zip": zipped({"a.xml": bytes(3 * 2**20)}) for n in range(3)}), "restante"),
        (lambda: nested(5), "níveis"),
    ],
)
def test_a_zip_that_is_damaged_or_past_a_limit_says_so(content, words, monkeypatch):
    monkeypatch.setattr(unpacking, "MOST_EXPANDED_BYTES", 8 * 2**20)
    last = list(unpack("a.zip", content()))[-1]
    assert last.failed
    assert words in last.message


SAMPLES = {
    "a.zip": nested(1),
    "a.eml": mail({"ação.zip": nested(0), "": mail({"a.xml": b"<a/>"})}).as_bytes(),
}


@given(st.sampled_from(sorted(SAMPLES)), st.integers(0, 2000), st.binary(min_size=1, max_size=8))
def test_any_damage_gives_a_result_and_no_exception(name, at, noise):
    at %= len(SAMPLES[name])
    assert list(unpack(name, SAMPLES[name][:at] + noise + SAMPLES[name][at + len(noise) :]))
