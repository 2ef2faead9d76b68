"""Addresses are only classified here; connections go to this file's own loopback listeners."""

import socket

import pytest

from accounts import address_guard
from accounts.outbox import posting

NOT_PUBLIC = [
    *("127.0.0.1", "0.0.0.0", "10.1.2.3", "172.16.0.1", "192.168.0.1", "169.254.1.1", "100.64.0.1"),
    *("192.0.0.100", "198.18.0.1", "224.0.0.1", "240.0.0.1", "255.255.255.255"),
    *("::", "::1", "fe80::1%1", "fc00::1", "fec0::1", "ff0e::1", "2001:db8::1"),
    *("::ffff:127.0.0.1", "::ffff:10.0.0.1", "::127.0.0.1", "::ffff:0:10.0.0.1"),
    *("64:ff9b::10.0.0.1", "64:ff9b::0.0.0.0", "64:ff9b:1::a00:1", "2002:a00:1::1", "2001:0:a00:1::1"),
]
PUBLIC = ["200.160.2.3", "2001:12ff::1", "::ffff:200.160.2.3", "64:ff9b::200.160.2.3"]


@pytest.fixture(autouse=True)
def nothing_private_is_allowed(settings):
    settings.ALLOWED_PRIVATE_NETWORKS = []


@pytest.mark.parametrize("address", NOT_PUBLIC + PUBLIC)
def test_only_public_addresses_are_allowed(address):
    assert address_guard.is_allowed(address) == (address in PUBLIC)


def test_the_operator_allows_one_network_and_no_other(settings):
    settings.ALLOWED_PRIVATE_NETWORKS = ["10.1.0.0/16", " fd00::/64"]
    candidates = ["10.1.2.3", "::ffff:10.1.2.3", "fd00::1", "10.2.0.1", "64:ff9b::10.1.2.3", "127.0.0.1"]
    assert [each for each in candidates if address_guard.is_allowed(each)] == candidates[:3]


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "127.1", "2130706433", "0x7f000001"])
def test_loopback_is_refused_however_it_is_spelt(receiver, settings, host):
    with pytest.raises(address_guard.AddressRefused):
        address_guard.connect(host, receiver.server_port, 2)

    settings.ALLOWED_PRIVATE_NETWORKS = ["127.0.0.1/32"]
    assert posting.post(f"http://{host}:{receiver.server_port}/", b"{}", {}).http_status == 200
    assert receiver.connections == 1


def test_a_name_is_resolved_once_so_a_second_answer_cannot_switch_it(new_receiver, settings, monkeypatch):
    settings.ALLOWED_PRIVATE_NETWORKS = ["127.0.0.1/32"]
    first, second = new_receiver(), new_receiver()
    answers = [[(socket.AF_INET, socket.SOCK_STREAM, 6, "", each.server_address)] for each in (first, second)]
    monkeypatch.setattr(socket, "getaddrinfo", lambda *args, **options: answers.pop(0))

    posting.post(f"http://erp.test:{first.server_port}/", b"{}", {})

    assert (first.connections, second.connections) == (1, 0)
    assert first.calls[0].headers["host"] == f"erp.test:{first.server_port}"
