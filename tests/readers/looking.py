"""Ways to look at what a reader made, and a good value for any field."""

import pytest

from issuance.dialects.errors import InvalidInput
from issuance.layouts import nfe
from issuance.layouts.xsd.values import Amount, Day, Timestamp
from tests.layouts.cast import KEY, OTHER_CNPJ, plain

_CANDIDATES = [
    *(
        "Texto de exemplo",
        "Texto",
        "Te",
        "T",
        "7",
        "17",
        "117",
        "5102",
        "2701",
        "123457",
        "4.00",
        "3550308",
        "48271635",
    ),
    *("123456789", "14.01", "2027-01", "01/2027", "SP123456", "AB1234", "ABC1D23", "9BWZZZ377VT004251"),
    *(
        "2027/2028",
        "B01F70AF-10BF-4B1F-848C-65FF57F616FE",
        "123",
        "1" * 20,
        "1" * 11,
        "1" * 12,
        "1" * 14,
        "1" * 15,
        KEY,
    ),
]


def written(draft):
    return plain(nfe.preview(draft, draft.series or 1, draft.number or 1))[0]


def errors_of(read, *arguments, **options):
    with pytest.raises(InvalidInput) as caught:
        read(*arguments, **options)
    return {error.field: error.code for error in caught.value.errors}


def example_for(node):
    """Text that the writer leaves as it is."""
    value = node.value
    if value.options:
        return value.options[-1]
    if isinstance(value, Amount):
        return next(text for text in ("3.25", "3.250", "3.2500") if value.accepts(text))
    if isinstance(value, Timestamp | Day):
        return "2027-01-02T10:00:00-03:00" if isinstance(value, Timestamp) else "2027-01-02"
    for start, text in {"CNPJ": OTHER_CNPJ, "CPF": "52998224725", "cEAN": "7891000100103"}.items():
        if node.name.startswith(start):
            return text
    examples = [text for text in (*_CANDIDATES, "A" * 27 + "=") if value.accepts(text)]
    assert examples, f"no example suits {node.name}"
    return examples[0]
