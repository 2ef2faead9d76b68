import pytest

from accounts.models import AuditEntry
from dfe_sync.models import Source
from tests.portal.visitor import url
from tests.sources.servers import ftp_server


@pytest.fixture
def typed(tmp_path):
    """What leads to a running FTP server."""
    with ftp_server(tmp_path) as server:
        names = {"host": "host", "port": "porta", "username": "usuario", "password": "senha"}
        yield {"security": "none", **{name: server.fields[theirs] for name, theirs in names.items()}}


def test_a_source_is_tried_when_saved_and_its_password_never_comes_back(owner, shop, typed):
    owner.open(url("downloading", shop.profile.pk)).submit(add="ftp")
    owner.submit(**{**typed, "password": "errada"})
    assert "Saved, but it cannot be read" in owner.text

    owner.submit(password=typed["password"])
    assert "Carimbo signed in to it" in owner.text
    page = url("source", shop.profile.pk, Source.objects.get().pk)
    assert not owner.open(page).value("password")
    assert "Carimbo signed in to it" in owner.submit(name="Notas").text
    assert typed["password"] not in str(list(AuditEntry.objects.values()))

    owner.open(f"{page}/remover").submit()
    assert page not in owner.source


def test_a_bad_value_is_named_and_the_rest_stays_as_typed(owner, shop, typed):
    owner.open(url("new-source", shop.profile.pk, "ftp")).submit(**{**typed, "port": "70000"})

    assert list(owner.errors) == ["port"]
    assert [owner.value(name) for name in ("host", "password")] == [typed["host"], typed["password"]]
    assert not Source.objects.exists()
