"""Good bodies with one value replaced by anything that JSON can carry."""

from copy import deepcopy
from decimal import Decimal

from hypothesis import strategies as st

AWKWARD = [
    None,
    "",
    " ",
    "\x00",
    "\ud800",
    "NaN",
    "0",
    "²",
    Decimal("1e999999"),
    Decimal("1e-999999"),
    10**70,
]
JSON_VALUES = st.recursive(
    st.sampled_from(AWKWARD) | st.booleans() | st.integers(-1, 10**8) | st.decimals() | st.text(max_size=9),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["CNPJ", "x"]), inner),
    max_leaves=3,
)


def slots(value):
    """Every (container, key) in a body."""
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from slots(value[key])


def mutated(body, data, value):
    body = deepcopy(body)
    places = list(slots(body))
    container, key = places[data.draw(st.integers(0, len(places) - 1))]
    container[key] = value
    return body
