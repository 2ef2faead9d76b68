"""What docs/limits.md states."""

import base64
import gzip
import io
import tracemalloc
import zipfile
from functools import reduce

import pytest
from django.test import Client

from issuance.authority import reading
from issuance.dialects.openapi.operations import Occasion, made
from tests.openapi.tour import OPERATIONS, Call, credentials

MB = 2**20
ISSUING = {"native": "/v1/nfse", "focus": "/v2/nfe", "acbr": "/nfe"}


def peak_of(work):
    tracemalloc.start()
    try:
        return work(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def zipped(files):
    with zipfile.ZipFile(output := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return output.getvalue()


def refusal(shop, dialect, call):
    authorization = credentials(shop)[dialect]
    response, peak = peak_of(lambda: call.send(Client(), authorization))
    assert 400 <= response.status_code < 500
    assert peak < 150 * MB  # with the client's own copies
    return response.text


@pytest.mark.parametrize("dialect", ISSUING)
def test_a_body_past_a_limit_is_refused_in_little_memory(shop, dialect):
    bodies = {
        "20 MB": b" " * (20 * MB + 1),
        "1000000 valores": b'{"a":[' + b"{}," * 6 * MB + b"1]}",
        "o limite é 32": b'{"a":' * 33 + b"1" + b"}" * 33,
        "1000 campos": {f"x{n}": 1 for n in range(1001)},
        "níveis demais": b'{"a":' + b"[" * 100_000,
    }
    for words, body in bodies.items():
        assert words in refusal(shop, dialect, Call("POST", ISSUING[dialect], {"ref": "a1"}, body))


def test_archives_that_expand_too_far_are_refused_in_little_memory(shop):
    for words, files in {"4 MB": {"a.xml": bytes(5 * MB)}, "50000 linhas": {"a.csv": b"a;1\n" * MB}}.items():
        assert words in refusal(shop, "focus", Call("POST", "/v2/nfe/importacao", body=zipped(files)))


def test_a_packed_document_is_not_expanded_past_the_limit():
    packed = base64.b64encode(gzip.compress(bytes(100 * MB), 1)).decode()

    def unpack():
        with pytest.raises(ValueError, match="tamanho máximo"):
            reading.unpack(packed)

    assert peak_of(unpack)[1] < 20 * MB


@pytest.mark.parametrize(("dialect", "place"), [("focus", ["items"]), ("acbr", ["infNFe", "det"])])
def test_a_note_with_thousands_of_faults_or_items_gets_a_short_answer(factory, dialect, place):
    operation = next(each for _, each in OPERATIONS if each.route == f"POST {ISSUING[dialect]}")
    body = made(operation.sample, Occasion(factory.profile))
    holder = reduce(dict.get, place[:-1], body)
    faulty = {"rastros": [1] * 50} | {f"x{n}": 1 for n in range(50)}
    for items in ([faulty] * 990, holder[place[-1]][:1] * 991):
        holder[place[-1]] = items
        answer = refusal(factory, dialect, Call("POST", operation.path, {"ref": "a1"}, body))
        assert len(answer) < 100_000
    assert "990 itens" in answer
