import threading
from socketserver import BaseRequestHandler, ThreadingTCPServer

import pytest

from accounts import address_guard
from tests.openapi.tour import Tour
from tests.received.inbox import Inbox


@pytest.fixture
def listener():
    """The only address that a webhook or a source ever has here. It hangs up on everyone."""
    with ThreadingTCPServer(("127.0.0.1", 0), BaseRequestHandler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_address[1]}/"
        server.shutdown()


@pytest.fixture
def no_other_host(listener, monkeypatch):
    """Should generated input ever name a host that `pinned` missed, it is neither looked up nor reached."""
    strays, resolve = [], address_guard._resolve

    def only_the_listener(host, port, timeout):
        if f"http://{host}:{port}/" != listener:
            strays.append((host, port))
            raise OSError("not the tests' listener")
        return resolve(host, port, timeout)

    monkeypatch.setattr(address_guard, "_resolve", only_the_listener)
    yield
    assert not strays


@pytest.fixture
def tour(no_other_host, cast, authority, factory, clock, listener):
    """An account that has one of everything, made through its own credentials."""
    inbox = Inbox(authority, factory, clock)
    inbox.offer(kind="cte", role="recipient")
    inbox.offer(kind="nfse", role="recipient")
    inbox.event(inbox.offer(role="carrier")[0], "correction")
    inbox.offer(role="recipient")
    inbox.sync("nfe", "cte", "nfse")
    return Tour(factory, cast.pfx(factory.tax_id), listener, lambda: clock.run(seconds=1)).run()
