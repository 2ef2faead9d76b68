import re
import subprocess

import pytest
import requests

from tests.running_demo import CHECKOUT, carimbo, free_port_pair, wait_until

KEY = "A" * 43 + "="
POSTGRES = "postgres://nobody@127.0.0.1:1/none"


def run(folder, *arguments, **environment):
    return subprocess.run(**carimbo(*arguments, **environment), cwd=folder, capture_output=True, text=True)


def test_on_sqlite_secrets_are_generated_once_and_debug_is_off(tmp_path):
    show = "from django.conf import settings as s; print(s.DEBUG, s.SECRET_KEY, *s.ENCRYPTION_KEYS)"

    first, second = (run(tmp_path, "shell", "-v0", "-c", show).stdout.split() for _ in range(2))

    debug, secret_key, encryption_key = first
    assert (debug, first) == ("False", second)
    assert secret_key != encryption_key
    assert (tmp_path / "data" / "secret_key").stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    ("environment", "message"),
    [
        ({"DATABASE_URL": POSTGRES}, "Set SECRET_KEY"),
        ({"DATABASE_URL": POSTGRES, "SECRET_KEY": "s" * 50}, "Set ENCRYPTION_KEYS"),
        (
            {"DATABASE_URL": POSTGRES, "SECRET_KEY": "s" * 50, "ENCRYPTION_KEYS": KEY},
            "database does not answer",
        ),
        ({"SECRET_KEY": KEY, "ENCRYPTION_KEYS": KEY}, "must not contain SECRET_KEY"),
        ({"ENCRYPTION_KEYS": "short"}, "32 bytes"),
        ({"DEBUG": "maybe"}, "DEBUG must be one of"),
        ({"RATE_LIMIT": "many"}, "RATE_LIMIT must be a whole number"),
        ({"TRUSTED_PROXIES": "10.0.0.1, nginx"}, "'nginx' does not appear"),
        ({"PUBLIC_URL": "notas.example.com"}, "PUBLIC_URL must be a scheme and a host"),
    ],
)
def test_a_bad_setting_stops_the_server_with_a_message(tmp_path, environment, message):
    result = run(tmp_path, "serve", "--only", "workers", **environment)

    assert result.returncode == 1
    assert message in result.stderr
    assert "Traceback" not in result.stderr


def test_the_manual_names_every_setting():
    read = re.findall(
        r'(?<!get)\("([A-Z][A-Z_]+)"|env, "(\w+)"', (CHECKOUT / "fiscal_project/settings.py").read_text()
    )
    manual = (CHECKOUT / "docs/configuration.md").read_text()

    assert len(read) > 20
    assert [name for name in map("".join, read) if f"`{name}`" not in manual] == []


def test_serve_migrates_and_answers(tmp_path):
    port = free_port_pair()

    def ready():
        try:
            return requests.get(f"http://127.0.0.1:{port}/readyz", timeout=10).ok
        except requests.ConnectionError:
            return False

    with subprocess.Popen(**carimbo("serve", "--bind", f"127.0.0.1:{port}"), cwd=tmp_path) as server:
        try:
            assert wait_until(ready)
        finally:
            server.terminate()
    assert server.returncode == 0
