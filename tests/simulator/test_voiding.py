import pytest

from .taxpayer import now


@pytest.fixture
def company(new_taxpayer):
    return new_taxpayer("RS")


def test_a_voided_range_is_listed_and_a_repeat_gets_the_earlier_protocol(company):
    first, again = company.void(5, 7), company.void(5, 7)
    assert (first.code, again.code) == (102, 563)
    assert again["nProt"] == first["nProt"] is not None
    assert company.void(7, 9).code == 256
    listed = company.control("GET", f"/voided?cnpj={company.cnpj}")
    assert listed == [{"kind": "nfe", "series": 1, "first": 5, "last": 7}]


def test_a_voided_number_is_refused_except_to_an_offline_nfce(company):
    company.void(1, 1)
    company.void(2, 2, model="65")
    assert company.send(company.note(number=1)).code == 206
    assert company.send(company.note(number=2)).code == 100
    assert company.send(company.nfce(number=2)).code == 206
    assert company.send(company.nfce(number=2, emission="9")).code == 100


def test_a_used_number_cannot_be_voided_even_once_cancelled(company):
    company.cancel(*company.authorize(company.note(number=6)))
    assert company.void(5, 7).code == 241


def test_each_fault_of_a_request_gets_its_code(company):
    replies = {
        224: company.void(9, 8),
        201: company.void(1, 10_001),
        453: company.void(1, 1, year=str(int(now()[2:4]) + 1)),
        454: company.void(1, 1, year="05"),
        502: company.void(1, 1, identifier="ID" + "4" * 41),
        250: company.void(1, 1, at="PR"),
        297: company.void(1, 1, edit=lambda xml: xml.replace("quinze", "trinta")),
        102: company.void(1, 10_000),
    }
    assert [reply.code for reply in replies.values()] == list(replies)


def test_three_states_have_abolished_voiding(new_taxpayer):
    assert new_taxpayer("SP").void(1, 1).code == 998
    assert new_taxpayer("AC").void(1, 1).code == 998
    assert new_taxpayer("BA").void(1, 1, model="65").code == 998
    assert new_taxpayer("BA").post_voiding(1, 1).status == 404
