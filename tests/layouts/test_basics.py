from datetime import date
from decimal import Decimal

import pytest
import time_machine
from hypothesis import given
from hypothesis import strategies as st

from issuance.layouts import keys, places, tax_ids
from issuance.layouts.money import round_money, to_decimal
from issuance.layouts.parsing import MalformedXml, parse_xml
from issuance.layouts.text import normalize
from issuance.layouts.times import parse_date, parse_timestamp, zone_of
from tests.layouts.cast import KEY


def test_half_a_cent_rounds_up():
    assert round_money(Decimal("0.35") * Decimal("15.90")) == Decimal("5.57")


@pytest.mark.parametrize("value", ["10.5", " 10,50 ", 10.5, Decimal("1.05E1")])
def test_an_amount_is_read_in_any_plain_spelling(value):
    assert to_decimal(value) == Decimal("10.5")


@pytest.mark.parametrize(
    "value", ["NaN", float("inf"), Decimal("1e999999"), Decimal("sNaN"), "1.234,56", "1_0", True, [1], "١"]
)
def test_what_is_not_an_ordinary_number_is_refused(value):
    with pytest.raises(ValueError, match=r"número|grande"):
        to_decimal(value)


@pytest.mark.parametrize(
    ("typed", "kept", "folded"),
    [
        ("NAVIRAI\u0301", "NAVIRAÍ", "NAVIRAI"),
        (" “Pão” –\u00a0nº 1…\r\n\tfim\u200b ", '"Pão" - nº 1... fim', '"Pao" - no 1... fim'),
        ("Škoda 5 m² a 20°", "Skoda 5 m² a 20°", "Skoda 5 m2 a 20o"),
    ],
)
def test_typed_text_becomes_latin_1_or_ascii(typed, kept, folded):
    assert (normalize(typed), normalize(typed, fold=True)) == (kept, folded)


@pytest.mark.parametrize("text", ["a\x00b", "a\ud800", "bolo 🎂", "茶"])
def test_a_character_without_an_equivalent_is_named(text):
    with pytest.raises(ValueError, match=r"U\+"):
        normalize(text)


@given(st.text(st.characters(max_codepoint=0x2200)), st.booleans())
def test_normalizing_twice_changes_nothing(text, fold):
    try:
        once = normalize(text, fold=fold)
    except ValueError:
        return
    assert normalize(once, fold=fold) == once
    assert once.encode("ascii" if fold else "latin-1").strip() == once.encode("latin-1")


@pytest.mark.parametrize(
    "value",
    [
        "2027-01-02T11:00:00",
        "2027-01-02 11:00:00",
        "2027-01-02T12:00-0300",
        "2027-01-02 12:00:00 -0300",
        "2027-01-02T13:00:00-02:00",
        "2027-01-02T15:00:00.999Z",
        "02/01/2027 11:00",
    ],
)
def test_each_timestamp_form_is_written_in_the_states_zone(value):
    assert parse_timestamp(value, zone_of("AM")).isoformat() == "2027-01-02T11:00:00-04:00"


@time_machine.travel("2027-03-05 01:30:00+00:00", tick=False)
def test_a_date_alone_means_now_only_if_it_is_today_in_that_state():
    assert parse_timestamp("2027-03-04", zone_of("SP")).isoformat() == "2027-03-04T22:30:00-03:00"
    assert parse_timestamp("2027-03-03", zone_of("SP")).isoformat() == "2027-03-03T00:00:00-03:00"


def test_a_due_date_sent_as_midnight_utc_keeps_its_day():
    assert parse_date("2027-02-10T00:00:00Z") == date(2027, 2, 10)


@pytest.mark.parametrize("value", ["2027-02-30", "ontem", 20270102, "0001-01-01T00:00:00+14:00"])
def test_a_bad_date_is_refused(value):
    with pytest.raises(ValueError, match="data"):
        parse_timestamp(value, zone_of("SP"))


def test_a_municipality_is_found_as_people_type_it():
    assert places.find_municipality("SANTA BARBARA D OESTE ", "sp") == places.municipality("3545803")
    assert places.municipality("3545803").name == "Santa Bárbara d'Oeste"
    assert places.find_municipality("Santa Bárbara d'Oeste", "RJ") is None


def test_tax_ids_may_be_punctuated_or_alphanumeric():
    assert tax_ids.is_cnpj(tax_ids.clean("12.abc.345/01de-35"))
    assert tax_ids.punctuate("11144477735") == "111.444.777-35"
    assert not any(map(tax_ids.is_valid, ["12ABC34501DE36", "11111111111", "00000000000000", ""]))


def test_a_key_is_built_from_its_fields_and_parsed_back():
    fields = {"tax_id": "12ABC34501DE35", "model": "55", "series": 1, "number": 123, "emission_type": 1}
    assert keys.build(state_code="35", issued_on=date(2027, 1, 9), code="48271635", **fields) == KEY
    assert keys.parse(KEY) == keys.KeyFields("SP", 2027, 1, code="48271635", **fields)
    person = fields | {"tax_id": "11144477735", "series": 920}
    key = keys.build(state_code="35", issued_on=date(2027, 1, 9), code="48271635", **person)
    assert keys.parse(key).tax_id == "11144477735"


def test_a_typed_key_is_cleaned_and_a_mistyped_one_refused():
    typed = "NFe" + " ".join(KEY[start : start + 4] for start in range(0, 44, 4)).lower()
    assert keys.clean(typed) == KEY
    assert keys.is_valid("35200309091076000144550010001807401003642343")
    assert not keys.is_valid(KEY[:-1] + "4")


@pytest.mark.parametrize("xml", [b"", b"<a>", b'<!DOCTYPE a [<!ENTITY e "x">]><a>&e;</a>'])
def test_the_parser_refuses_broken_xml_and_any_doctype(xml):
    with pytest.raises(MalformedXml):
        parse_xml(xml)
