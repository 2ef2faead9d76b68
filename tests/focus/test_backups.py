from django.utils import timezone

from accounts.credentials import revoke
from issuance.engine import archives
from issuance.models import Document
from tests.focus.client import Focus, download
from tests.focus.samples import JUSTIFICATION, note, unzipped


def test_a_months_zip_has_its_notes_events_and_voidings(factory, shop, focus, authority, monkeypatch):
    monkeypatch.setattr(archives, "PAGE", 2)
    focus.issue("nfe", "other", note(shop))
    client, body = Focus(factory.focus_token), note(factory)
    paths = [client.issue("nfe", f"a{n}", body)["caminho_xml_nota_fiscal"] for n in range(4)]
    paths.append(client.delete("/v2/nfe/a1", JUSTIFICATION).json()["caminho_xml_cancelamento"])
    voiding = {"serie": 1, "numero_inicial": 70, "numero_final": 70, **JUSTIFICATION}
    paths.append(client.post("/v2/nfe/inutilizacao", voiding).json()["caminho_xml"])
    authority.fault("authorization", "reject", code=778)
    client.issue("nfe", "rejected", body)
    Document.objects.filter(reference__value="a0").update(issued_at="2021-01-01T02:59:59Z")

    old, current = client.get(f"/v2/backups/{factory.tax_id}.json").json()["backups"]
    assert (old["mes"], current["mes"]) == ("202012", f"{timezone.localdate():%Y%m}")
    expected = [(path.rpartition("/")[2], download(path).content) for path in paths]
    assert unzipped(download(old["xmls"])) == dict(expected[:1])
    assert unzipped(download(current["xmls"])) == dict(expected[1:])


def test_a_backups_path_opens_one_month_of_one_company_while_its_token_lasts(shop, focus, factory):
    focus.issue("nfe", "a1", note(shop))
    assert focus.get(f"/v2/backups/{factory.tax_id}").status_code == 403
    (backup,) = focus.get(f"/v2/backups/{shop.tax_id}").json()["backups"]
    path = backup["xmls"]
    assert len(unzipped(download(path))) == 1
    for wrong in (path.replace(shop.tax_id, factory.tax_id), path.replace(f"/{backup['mes']}/", "/202099/")):
        assert download(wrong).status_code == 404
    revoke(shop.profile.credentials.get())
    assert download(path).status_code == 404


def test_a_zip_is_sent_before_all_of_it_is_read(database):
    entries = iter([(f"{n}.xml", b"x") for n in range(100)])
    next(archives.zip_stream(entries, chunk_bytes=100))
    assert len(list(entries)) > 90
