"""The supervisor, with real processes. The demo runs the same one as `serve`, and has an authority."""

import json
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil
import pytest

from tests.bodies import acbr_note
from tests.running_demo import running_demo, wait_until


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    with running_demo(tmp_path_factory.mktemp("serving"), WORKER_STALL_SECONDS="8") as started:
        yield started


def cluster(demo, queue):
    for child in psutil.Process(demo.process.pid).children():
        with suppress(psutil.NoSuchProcess):
            if child.environ().get("Q_CLUSTER_NAME") == queue:
                return child
    return None


def last_beat(demo, queue):
    return demo.http.get(f"{demo.url}/healthz/workers").json()[queue]["last_beat"]


def working_cluster(demo, queue):
    """Its main process, then its descendants."""
    before = last_beat(demo, queue)
    wait_until(lambda: last_beat(demo, queue) != before)
    main = cluster(demo, queue)
    return [main, *main.children(recursive=True)]


def have_ended(processes):
    def has_ended(process):
        with suppress(psutil.NoSuchProcess):
            return process.status() == psutil.STATUS_ZOMBIE
        return True

    return all(map(has_ended, processes))


def logged(demo):
    return [
        json.loads(line)["message"]
        for line in demo.log.read_text().splitlines()
        if line.startswith('{"time"')
    ]


@pytest.mark.parametrize(
    ("queue", "which", "sent", "said"),
    [
        ("issuance", slice(1), signal.SIGKILL, "ended with -9"),
        ("issuance", slice(None), signal.SIGSTOP, "has stalled"),
        ("downloads", slice(1, None), signal.SIGSTOP, "has stalled"),
    ],
    ids=["killed", "frozen", "only its workers frozen"],
)
def test_a_cluster_is_replaced_whole(demo, queue, which, sent, said):
    old = working_cluster(demo, queue)

    for process in old[which]:
        process.send_signal(sent)

    wait_until(lambda: have_ended(old))
    assert working_cluster(demo, queue)[0] not in old
    assert f"qcluster {queue} {said}; starting it again" in logged(demo)


def test_the_web_servers_own_complaints_are_logged_without_the_secret(demo):
    with socket.create_connection(("127.0.0.1", demo.port)) as client:
        client.sendall(b"GET /v2/nfe/a1?token=Hunter2Hunter2\r\n\r\n")
        assert b" 400 " in client.recv(1000)

    assert wait_until(lambda: [message for message in logged(demo) if "/v2/nfe/a1?***" in message])
    assert "Hunter2" not in demo.log.read_text()


def test_sigterm_lets_a_request_that_waits_for_the_authority_finish(demo):
    company, headers = demo.account["companies"][0], demo.acbr_headers()
    body = json.dumps(acbr_note(company["cnpj"], 1, series=7), default=float)
    processes = psutil.Process(demo.process.pid).children(recursive=True)
    demo.simulator("POST", "/faults", json={"service": "authorization", "fault": "delay", "seconds": 3})

    def is_accepted():
        query = {"cpf_cnpj": company["cnpj"], "ambiente": "homologacao", "serie": 7}
        return demo.http.get(f"{demo.url}/nfe", params=query, headers=headers).json()["data"]

    with ThreadPoolExecutor() as pool:
        posting = pool.submit(demo.http.post, f"{demo.url}/nfe", body, headers=headers)
        wait_until(is_accepted)
        demo.process.terminate()

        assert posting.result().json()["status"] == "autorizado"
    assert demo.process.wait(90) == 0
    assert wait_until(lambda: have_ended(processes))
