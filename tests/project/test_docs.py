"""The manual's examples, pasted into a shell beside a running demo."""

import json
import os
import re
import shlex
import signal
import subprocess
import sys
from contextlib import suppress

import pytest

from tests.project.manual import PAGES, blocks, broken_links, shows
from tests.running_demo import CHECKOUT, carimbo, free_port_pair, running_demo, wait_until

SETUP = "docs/examples.md"
NOT_PROGRAMS = {"text", "ini", "nginx"}
# By page and first words, with the reason.
NOT_RUN = {
    ("README.md", "make demo"): "it is what starts these tests' demo, and these tests",
    ("README.md", "FOCUS_TOKEN="): "test_demo.py runs it, from the wheel too",
    ("docs/browsable-api.md", "FUZZ_SEED="): "a longer run of another test",
    ("docs/deployment.md", "python3 -m venv /opt/carimbo"): "installs on the machine",
    ("docs/deployment.md", "docker compose"): "needs Docker",
}
UNFINISHED = re.compile(r'"(status|situacao)": ?"(processando\w*|pendente|transmitindo|em_andamento)"')
# Keeps each block's variables, functions and folder for the next, and each request's HTTP status.
SHELL = """
set -aeo pipefail
source "$TERMINAL/state"
curl() {{ command curl -sS --write-out '%{{stderr}}%{{http_code}}\\n' "$@" 2>> "$TERMINAL/statuses"; }}
{block}
{{ export -p; declare -f; printf 'cd %q\\n' "$PWD"; }} > "$TERMINAL/state"
"""


def examples(page):
    skipped = tuple(start for name, start in NOT_RUN if name == page)
    return [
        block
        for block in blocks(page)
        if block.language not in NOT_PROGRAMS and not block.text.startswith(skipped)
    ]


class Terminal:
    def __init__(self, demo, folder):
        self.demo, self.folder = demo, folder
        self.ports = dict(zip(("9000", "9993"), (port := free_port_pair(), port + 1), strict=True))
        (folder / "state").touch()

    def paste(self, block):
        """What it prints."""
        text = re.sub(rf"\b({'|'.join(self.ports)})\b", lambda port: str(self.ports[port[0]]), block.text)
        script = {"sh": text, "python": shlex.join([sys.executable, "-c", text])}[block.language]
        (self.folder / "statuses").write_text("")
        shell = subprocess.Popen(
            ["bash", "-c", SHELL.format(block=script)],
            cwd=self.demo.folder,
            env=carimbo(TERMINAL=str(self.folder), PYTHONPATH=str(CHECKOUT))["env"],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        try:
            output, errors = shell.communicate(timeout=180)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)
        statuses = (self.folder / "statuses").read_text().splitlines()
        report = f"{text}\n{statuses}\n{output}\n{errors}"
        assert shell.returncode == 0, report
        refusals = [status for status in statuses if not status.startswith("2")]
        assert refusals == ([str(block.status)] if block.status else []), report
        return output

    def follow(self, block):
        def finished():
            output = self.paste(block)
            if block.answer is None or shows(block.answer, json.loads(output)):
                return True
            assert UNFINISHED.search(output), f"{block.text}\nshows {block.answer}\nand answers {output}"
            return False

        wait_until(finished)


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """In a folder laid out as `make demo` leaves a checkout."""
    with running_demo(tmp_path_factory.mktemp("manual")) as started:
        data, command = started.folder / "demo", started.folder / ".venv/bin/carimbo"
        (started.folder / "demo-data").symlink_to(data)
        settings = dict(started.environment)
        if "DATABASE_URL" in settings:  # PostgreSQL does not look for keys in DATA_DIR
            settings |= {f"{name}_FILE": data / name.lower() for name in ("SECRET_KEY", "ENCRYPTION_KEYS")}
        line = shlex.join(
            ["env", *(f"{name}={value}" for name, value in settings.items()), *carimbo()["args"]]
        )
        command.parent.mkdir(parents=True)
        command.write_text(f'#!/bin/sh\nexec {line} "$@"\n')
        command.chmod(0o700)
        yield started


@pytest.mark.parametrize("page", [page for page in PAGES if page != SETUP and examples(page)])
def test_the_examples_of_a_page_answer_what_it_shows(demo, tmp_path, page):
    terminal = Terminal(demo, tmp_path)

    for block in examples(SETUP) + examples(page):
        hosts = re.findall(r'(?:://|"host": ")([\w.-]+)', block.text)
        assert set(hosts) <= {"127.0.0.1"}, block.text
        terminal.follow(block)


@pytest.mark.parametrize(("page", "start"), NOT_RUN)
def test_an_exemption_covers_exactly_one_block(page, start):
    assert sum(block.text.startswith(start) for block in blocks(page)) == 1


@pytest.mark.parametrize(
    "actual",
    [{"id": "nfe_1"}, {"id": "nfe_1", "rows": [{"ok": 1}]}, {"id": "cte_1", "rows": [{"ok": True}]}],
)
def test_another_answer_than_the_one_shown_is_noticed(actual):
    shown = {"id": "nfe_...", "rows": [{"ok": True}]}

    assert shows(shown, {"id": "nfe_1", "rows": [{"ok": False}, {"ok": True}], "more": None})
    assert not shows(shown, actual)


@pytest.mark.parametrize("page", PAGES)
def test_links_and_anchors_resolve(page):
    assert list(broken_links(CHECKOUT / page)) == []


def test_the_readme_leads_to_every_page():
    readme = (CHECKOUT / "README.md").read_text()

    assert [page for page in PAGES[1:] if f"]({page})" not in readme] == []
