"""Whatever stands in any field, a reader answers with a draft that can be written or with named errors."""

from copy import deepcopy
from decimal import Decimal

import pytest

from issuance.dialects.acbr.service_reader import read_dps
from issuance.dialects.errors import InvalidInput
from issuance.dialects.focus.service_national import NATIONAL_FIELDS
from issuance.dialects.focus.service_reader import read_municipal, read_national
from issuance.dialects.native.service_reader import read_service
from issuance.layouts.nfse import preview
from tests import service_bodies as bodies
from tests.nfse.cast import NORMAL

JUNK = [
    None,
    " ",
    "\0",
    "\ud800",
    "²",
    True,
    0,
    Decimal("NaN"),
    Decimal("1e999999"),
    [],
    [None],
    {},
    {"\0": {}},
]


def as_acbr(variant):
    tree = read_service(bodies.native(**bodies.VARIANTS[variant]), NORMAL).tree
    return {"infDPS": {tag: tree[tag] for tag in tree.keys() - {"Id", "serie", "nDPS", "tpEmit", "cLocEmi"}}}


def spoiled(body):
    for key, value in body.items() if isinstance(body, dict) else enumerate(body):
        inner = spoiled(value) if isinstance(value, dict | list) else ()
        for replacement in (*JUNK, *inner):
            copy = body.copy()
            copy[key] = replacement
            yield copy


@pytest.mark.parametrize(
    ("read", "make"),
    [
        (read_service, lambda: bodies.native(**bodies.VARIANTS["federal"])),
        (read_service, lambda: bodies.native(**bodies.VARIANTS["construction"])),
        (read_national, lambda: dict.fromkeys(NATIONAL_FIELDS) | bodies.focus_national(NORMAL.tax_id)),
        (read_municipal, lambda: bodies.focus_municipal(NORMAL.tax_id, {"aliquota": 2}, natureza_operacao=1)),
        (read_dps, lambda: as_acbr("recipient")),
        (read_dps, lambda: as_acbr("federal")),
    ],
)
def test_junk_in_any_field_is_a_validation_error_or_harmless(read, make):
    original, refusals = make(), []
    before = deepcopy(original)
    for body in spoiled(original):
        try:
            preview(read(body, NORMAL), 1, 1, "B")
        except InvalidInput as refusal:
            refusals.append(str(refusal))
    assert len(refusals) > 100
    assert all(text.isprintable() for text in refusals)
    assert original == before
