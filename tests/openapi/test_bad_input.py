"""Every route, given generated and hostile input. FUZZ_SEED and FUZZ_EXAMPLES make another, longer run."""

import json
import os
from copy import deepcopy
from dataclasses import replace
from itertools import count
from urllib.parse import quote

import schemathesis
from django.test import Client
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis.errors import Unsatisfiable
from schemathesis import GenerationMode as Mode

from tests.layouts.fuzzing import slots
from tests.openapi.conformance import published, surprises
from tests.openapi.tour import DIALECTS, HUGE, OPERATIONS, Call, ends_something, pinned

SEED, EXAMPLES = int(os.environ.get("FUZZ_SEED", 0)), int(os.environ.get("FUZZ_EXAMPLES", 2))
STRIDE = (
    1 if "FUZZ_EXAMPLES" in os.environ else 3
)  # in the short run, each place gets one of the three values
NUL, SURROGATE = "a\0b", "a\ud800b"
# The first three must name the listener. The last two are read-only, and an edit may echo them unread.
LEFT_ALONE = ("url", "host", "porta", "created_at", "updated_at")
# Last, so that the other routes still find what these cancel or delete.
IN_ORDER = sorted(OPERATIONS, key=lambda each: (ends_something(each[1]), "empresas" in each[1].path))


def samples(tour):
    for dialect, operation in IN_ORDER:
        if tour.path(operation):
            call = tour.call(dialect, operation)
            if operation.route == "POST /v1/lotes":  # once issued, a row would count as existing, unread
                call = replace(call, body=call.body | {"somente_validar": True})
            yield dialect, operation, call


def send(tour, dialect, operation, call, **headers):
    """The response, and how it departs from the document."""
    call = replace(call, body=pinned(call.body, tour.listener))
    response = tour.send(dialect, operation, call, **headers)
    return response, surprises(dialect, operation, response)


def with_each_value_replaced(operation, call, value):
    """(where, the call)"""
    known = operation.values_in(call.path)
    for name in known:
        step = quote(value, safe="", errors="surrogatepass")
        yield f"path {name}", replace(call, path=operation.path.format(**known | {name: step}))
    for name in (operation.query or {}).get("properties", ()):
        yield f"query {name}", replace(call, query=call.query | {name: value})
    for name, part in (call.form or {}).items():
        text = value.encode(errors="surrogatepass")
        if not isinstance(part, tuple):
            yield f"form {name}", replace(call, form=call.form | {name: text})
    if isinstance(call.body, dict):
        body = deepcopy(call.body)
        for container, key in list(slots(body)):
            if not isinstance(kept := container[key], dict | list) and key not in LEFT_ALONE:
                container[key] = value
                yield f"body {key}", replace(call, body=deepcopy(body))
                container[key] = kept


def refused_by_row(tour, operation, response):
    """A batch is accepted as a whole, and its bad rows are reported one by one."""
    if operation.route != "POST /v1/lotes":
        return False
    tour.settle()
    batch = tour.send("native", operation, Call("GET", f"/v1/lotes/{response.json()['id']}")).json()
    return batch["contagens"]["invalido"] == 1


def test_nul_surrogates_and_numbers_that_are_none_are_refused_wherever_they_stand(tour):
    found, turn = [], count(SEED)
    for dialect, operation, sample in samples(tour):
        for value in (NUL, SURROGATE, HUGE):
            places = list(with_each_value_replaced(operation, sample, value))
            for where, call in places[next(turn) % STRIDE :: STRIDE]:
                response, faults = send(tour, dialect, operation, call)
                found += [f"{fault} for {value!a} in {where}" for fault in faults]
                # Outside JSON, 1e999999 is a text like any other.
                bad = value != HUGE or where.startswith("body")
                if bad and response.status_code < 400 and not refused_by_row(tour, operation, response):
                    found.append(f"{operation.route} took {value!a} in {where}")
        if operation.body:
            response, faults = send(
                tour, dialect, operation, replace(sample, body=b'{"valor": NaN}', form=None)
            )
            found += faults + [f"{operation.route} took NaN"] * (response.status_code < 400)
        for name in (operation.headers or {}).get("properties", ()):
            for value in (NUL, "\xed\xa0\x80", HUGE):
                found += send(tour, dialect, operation, replace(sample, headers={name: value}))[1]
    assert not found, "\n".join(found)


def test_pages_refuse_an_address_that_cannot_be_read(database):
    for path in ("/conta/entrar?next=%00", "/admin/login/?q=Jo%E3o", "/api/native/docs/?%ED%A0%80"):
        assert "UTF-8" in Client().get(path).text
        assert Client().get(path).status_code == 400


def calls_for(case, operation, sample):
    """The case as generated, then on the account's own things, then one value at a time on the sample."""
    query = {name: value for name, value in (case.query or {}).items() if value is not None}
    headers = {
        name: str(value) for name, value in (case.headers or {}).items() if name.lower() != "authorization"
    }
    call = Call(operation.method, case.formatted_path, query, headers=headers)
    if "form" in (case.media_type or "") and isinstance(case.body, dict):
        parts = {}
        for name, value in case.body.items():
            content = getattr(value, "data", value)
            parts[name] = ("file", content) if isinstance(content, bytes) else str(content)
        call = replace(call, form=parts)
    elif isinstance(content := getattr(case.body, "data", case.body), bytes):
        call = replace(call, body=content)
    elif case.media_type:
        call = replace(call, body=json.loads(json.dumps(content, default=str)))
    if operation.pattern.fullmatch(call.path):
        yield call
    if sample and operation.placeholders:
        yield replace(call, path=sample.path)
    for name, value in list(query.items())[:EXAMPLES] if sample else ():
        yield replace(sample, query=sample.query | {name: value})
    if sample and isinstance(sample.body, dict) and isinstance(call.body, dict):
        for _, body in zip(range(EXAMPLES), grafts(sample.body, call.body), strict=False):
            yield replace(sample, body=body)


def grafts(good, generated):
    """The good value, with one part of the generated one each time."""
    if isinstance(good, dict) and isinstance(generated, dict):
        for name, part in generated.items():
            yield from (good | {name: each} for each in grafts(good.get(name), part))
    elif isinstance(good, list) and isinstance(generated, list) and good and generated:
        yield from ([each] for each in grafts(good[0], generated[0]))
    else:
        yield generated


def cases_of(endpoint, mode):
    cases = []

    @seed(SEED)
    @settings(
        max_examples=EXAMPLES,
        database=None,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(endpoint.as_strategy(generation_mode=mode))
    def collect(case):
        cases.append(case)

    try:
        collect()
    except Unsatisfiable, schemathesis.core.control.SkipTest:
        assert mode.is_negative  # a route that takes nothing cannot be given anything wrong
    return cases


def test_schemathesis_finds_no_server_error_and_no_undocumented_response(tour):
    documents = {dialect: schemathesis.openapi.from_dict(published(dialect)) for dialect in DIALECTS}
    found, statuses = {}, []
    for dialect, operation in IN_ORDER:
        # Any text is a valid step of a path, so only a query or a body can be wrong.
        for mode in Mode if operation.query or operation.takes_content else [Mode.POSITIVE]:
            for case in cases_of(documents[dialect][operation.path][operation.method], mode):
                sample = tour.path(operation) and tour.call(dialect, operation)
                for call in calls_for(case, operation, sample):
                    response, faults = send(tour, dialect, operation, call)
                    statuses.append(response.status_code)
                    found |= dict.fromkeys(faults, call)
    accepted = sum(status < 300 for status in statuses)
    assert not found, "\n".join(f"{fault}\n    {call!a:.300}" for fault, call in found.items())
    assert accepted > len(OPERATIONS)
