import threading
from socketserver import BaseRequestHandler, ThreadingTCPServer

import pytest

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
def tour(cast, authority, factory, clock, listener):
    """An account that has one of everything, made through its own credentials."""
    inbox = Inbox(authority, factory, clock)
    inbox.offer(kind="cte", role="recipient")
    inbox.offer(kind="nfse", role="recipient")
    inbox.event(inbox.offer(role="carrier")[0], "correction")
    inbox.offer(role="recipient")
    inbox.sync("nfe", "cte", "nfse")
    return Tour(factory, cast.pfx(factory.tax_id), listener, lambda: clock.run(seconds=1)).run()
