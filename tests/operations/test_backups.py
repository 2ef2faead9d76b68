"""With real processes, on the tests' kind of database."""

import json
import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import pytest
from cryptography.fernet import Fernet

from tests.bodies import focus_note
from tests.running_demo import Demo, carimbo, own_database, running_demo, wait_until

SERVER = os.environ.get("DATABASE_URL")
SQLITE = "carimbo.sqlite3"


@dataclass
class Place:
    """A data folder and a database, under the original's keys."""

    folder: Path
    database: dict
    keys: dict

    def run(self, *arguments, **environment):
        settings = {"DATA_DIR": str(self.folder), **self.database, **self.keys, **environment}
        return subprocess.run(**carimbo(*arguments, **settings), capture_output=True, text=True)

    def is_held(self):
        said = self.run("resume")
        assert "Production" in said.stdout, said.stderr
        return "has been held" in said.stdout


@dataclass
class Story:
    original: Place
    backup: Path
    lost_xml: Path
    said: str


def post(demo, ref, **fields):
    company = demo.account["companies"][0]
    body = json.dumps(focus_note(company["cnpj"], **fields), default=str)
    return demo.focus(company, "POST", f"/v2/nfe?ref={ref}", data=body)


def outcome(demo, ref):
    def settled():
        note = demo.focus(demo.account["companies"][0], "GET", f"/v2/nfe/{ref}").json()
        return note if note.get("status") != "processando_autorizacao" else None

    return wait_until(settled)


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    """A backup is made while notes are being issued in series 2. Then `lost` is issued, as number 2 of series 1."""
    folder = tmp_path_factory.mktemp("original")
    with running_demo(folder) as demo, ThreadPoolExecutor() as pool:
        keys = {
            name: (folder / "demo" / name.lower()).read_text() for name in ("SECRET_KEY", "ENCRYPTION_KEYS")
        }
        original = Place(folder / "demo", demo.environment, keys)
        post(demo, "kept")
        outcome(demo, "kept")
        backing_up, count = pool.submit(original.run, "backup", folder / "backup"), 0
        while not backing_up.done():
            post(demo, f"busy{(count := count + 1)}", serie=2)
            outcome(demo, f"busy{count}")
        assert backing_up.result().returncode == 0, backing_up.result().stderr
        post(demo, "lost")
        xml = demo.http.get(demo.url + outcome(demo, "lost")["caminho_xml_nota_fiscal"]).content
        (folder / "lost.xml").write_bytes(xml)
        demo.kill()
        yield Story(original, folder / "backup", folder / "lost.xml", backing_up.result().stdout)


@pytest.fixture
def elsewhere(story, tmp_path):
    """The demo's folder, simulator included, with an empty database."""
    shutil.copytree(story.original.folder, tmp_path / "demo", ignore=shutil.ignore_patterns(f"{SQLITE}*"))
    with own_database(SERVER) as database:
        yield Place(tmp_path / "demo", database, story.original.keys)


def test_the_backup_is_private_lacks_the_keys_and_overwrites_nothing(story):
    before = story.backup.read_bytes()

    again, over = story.original.run("backup", story.backup), story.original.run("restore", story.backup)

    assert story.backup.stat().st_mode & 0o077 == 0
    assert "ENCRYPTION_KEYS and SECRET_KEY are not in it" in story.said
    assert ("exists" in again.stderr, story.backup.read_bytes()) == (True, before)
    assert "not empty" in over.stderr
    assert not story.original.is_held()


def test_a_reference_that_the_backup_lacks_is_alarmed_and_can_be_bound(story, elsewhere):
    assert elsewhere.run("restore", story.backup).returncode == 0
    assert elsewhere.is_held()
    assert elsewhere.run("audit").returncode == 0
    assert elsewhere.run("resume", "--same-series").returncode == 0
    with ExitStack() as cleanup:
        demo = Demo(elsewhere.folder.parent, **elsewhere.database)
        cleanup.callback(demo.kill)
        cnpj = demo.start().account["companies"][0]["cnpj"]
        assert outcome(demo, "kept")["status"] == "autorizado"
        assert outcome(demo, "lost")["codigo"] == "nao_encontrado"

        post(demo, "lost")
        assert outcome(demo, "lost")["status_sefaz"] == "539"
        assert "number_taken" in demo.log.read_text()

        bound = elsewhere.run(
            "import_note", cnpj, "focus", "lost", story.lost_xml, "--environment=homologation"
        )
        assert bound.returncode == 0, bound.stderr
        assert post(demo, "lost").json()["codigo"] == "already_processed"
        held = demo.simulator("GET", "/documents", params={"cnpj": cnpj})
        keys = {f"NFe{row['key']}" for row in held if int(row["series"]) == 1}
        assert keys == {outcome(demo, ref)["chave_nfe"] for ref in ("kept", "lost")}


def test_with_other_keys_it_says_so_and_cannot_be_resumed(story, elsewhere):
    other = Fernet.generate_key().decode()

    for arguments in (["restore", story.backup], ["resume", "--same-series"]):
        result = elsewhere.run(*arguments, ENCRYPTION_KEYS=other)
        assert (result.returncode, "cannot open accounts_certificate.pem" in result.stderr) == (1, True)


def test_a_backup_that_was_cut_short_restores_nothing(story, elsewhere, tmp_path):
    whole = story.backup.read_bytes()
    (tmp_path / "half").write_bytes(whole[: len(whole) * 3 // 4])

    result = elsewhere.run("restore", tmp_path / "half")

    assert (result.returncode, "Traceback" in result.stderr) == (1, False)
    assert elsewhere.run("restore", story.backup).returncode == 0


def test_a_copy_made_with_other_tools_holds_itself(story, elsewhere):
    if SERVER:
        dump = subprocess.check_output(["pg_dump", story.original.database["DATABASE_URL"]])
        load = ["psql", "-v", "ON_ERROR_STOP=1", elsewhere.database["DATABASE_URL"]]
        subprocess.run(load, input=dump, check=True, capture_output=True)
    else:
        for file in story.original.folder.glob(f"{SQLITE}*"):
            shutil.copy(file, elsewhere.folder)

    assert elsewhere.is_held()


@pytest.mark.skipif(bool(SERVER), reason="about SQLite's file")
def test_a_moved_file_is_no_copy_but_an_older_one_written_over_it_is(story, elsewhere):
    elsewhere.run("restore", story.backup)
    elsewhere.run("resume", "--same-series")
    older = (elsewhere.folder / SQLITE).read_bytes()

    elsewhere.folder = elsewhere.folder.rename(elsewhere.folder.with_name("moved"))
    assert not elsewhere.is_held()
    (elsewhere.folder / SQLITE).write_bytes(older)
    assert elsewhere.is_held()
