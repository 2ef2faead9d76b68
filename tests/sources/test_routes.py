import pytest
from django.core import serializers
from django.db import connection

from accounts.models import RefusedRequest
from dfe_sync.models import Source
from tests.native.client import Native, answered
from tests.sources.conftest import Caller, drain

SECRET = "muito-secreta"


@pytest.fixture
def body(shop):
    """For a source that no test here lets take a turn."""
    return {"empresa_id": shop.id, "tipo": "imap", "host": "127.0.0.1", "usuario": "nfe", "senha": SECRET}


def test_a_password_is_neither_returned_nor_stored_in_the_clear(api, body):
    created = answered(api.post("/v1/fontes", body, key="k"), 201)
    assert (created["porta"], created["seguranca"], created["situacao"]) == (993, "tls", "na_fila")
    assert answered(api.post("/v1/fontes", body, key="k"), 201) == created
    assert [row["id"] for row in api.read("/v1/fontes")["dados"]] == [created["id"]]
    answered(api.post("/v1/fontes", {**body, "porta": 0}), 422)
    with connection.cursor() as cursor:
        cursor.execute("SELECT * FROM dfe_sync_source")
        stored = cursor.fetchall()
    assert SECRET not in f"{created}{stored}{serializers.serialize('json', RefusedRequest.objects.all())}"


@pytest.mark.parametrize(
    ("changes", "field"),
    [
        ({"tipo": "upload"}, "tipo"),
        ({"host": "imap://example.com:993"}, "host"),
        ({"porta": 70000}, "porta"),
        ({"seguranca": "ssh"}, "seguranca"),
        ({"senha": ""}, "senha"),
        ({"senha": "a\r\nDELE x"}, "senha"),
        ({"pasta": "a\0"}, "pasta"),
        ({"nome": "\ud800"}, "nome"),
        ({"bucket": "notas"}, "bucket"),
        ({"tipo": "s3"}, "bucket"),
        ({"tipo": "s3", "bucket": "s3://notas/a"}, "bucket"),
        ({"tipo": "sftp", "chave_privada": "não é uma chave"}, "chave_privada"),
        ({"tipo": "sftp", "chave_do_servidor": "abc"}, "chave_do_servidor"),
    ],
)
def test_a_bad_value_is_refused_under_its_own_name(api, body, changes, field):
    assert answered(api.post("/v1/fontes", {**body, **changes}), 422)["campo"] == field
    assert not Source.objects.exists()


def test_a_private_address_is_refused_at_once(api, body, settings):
    settings.ALLOWED_PRIVATE_NETWORKS = []
    assert "privado" in answered(api.post("/v1/fontes", body), 422)["mensagem"]


@pytest.mark.parametrize("change", [{"host": "localhost"}, {"porta": 1993}, {"seguranca": "nenhuma"}])
def test_a_stored_password_does_not_follow_a_source_to_another_server(api, body, change):
    path = f"/v1/fontes/{answered(api.post('/v1/fontes', body), 201)['id']}"
    assert answered(api.patch(path, change), 422)["campo"] == "senha"
    assert change.items() <= answered(api.patch(path, {**change, "senha": "outra"}), 200).items()


def test_removing_a_source_keeps_its_documents(api, ftp, notes):
    ftp.put("nota.xml", notes[0].xml)
    path = api.add(ftp)
    drain()
    assert api.delete(path).status_code == 204
    assert (api.get(path).status_code, api.held()) == (404, {notes[0].key})


def test_another_account_or_environment_reaches_nothing(api, shop, outsider, ftp, notes):
    path, upload = api.add(ftp), api.send({"a.xml": notes[0].xml})
    for other in (Caller(outsider), Native(shop, "production")):
        assert answered(other.get("/v1/fontes"), 200)["dados"] == []
        answers = [
            *map(other.get, [path, f"{path}/arquivos", upload["arquivos_url"]]),
            other.get(f"/v1/recebidas/importacao/{upload['id']}"),
            other.patch(path, {"pausada": True}),
            other.post(f"{path}/teste"),
            other.post("/v1/fontes", {"empresa_id": shop.id, **ftp.fields}),
            other.delete(path),
        ]
        assert {answer.status_code for answer in answers} == {404}
