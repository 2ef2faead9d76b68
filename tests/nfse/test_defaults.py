from dataclasses import replace

import pytest

from issuance.layouts.nfse import prepare
from issuance.layouts.nfse.defaults import clean_defaults, missing_defaults
from tests.nfse.cast import MEI, NORMAL, SIMPLES, faults, tree, with_defaults


def test_defaults_are_stored_in_one_spelling_and_without_blanks():
    typed = {
        "codigo_tributacao_nacional": "01.07.01",
        "codigo_nbs": "1.1501.30.00",
        "aliquota_iss": "2,5",
        "percentual_tributos_estaduais": 0,
        "regime_especial": 0,
        "enviar_inscricao_municipal": False,
        "cst_ibs_cbs": " ",
    }
    assert list(clean_defaults(typed).values()) == ["010701", "115013000", "2.50", "0.00", "0", False]


def test_every_bad_default_is_named():
    typed = {
        "codigo_tributacao_nacional": "1401",
        "aliquota_iss": 6,
        "percentual_tributos_simples": "6.125",
        "regime_apuracao_simples": 4,
        "enviar_inscricao_municipal": "talvez",
        "codigo_nbs": ["1"],
        "aliquota": 2,
    }
    assert list(faults(clean_defaults, typed)) == list(typed)
    assert faults(clean_defaults, []) == {"": "deve ser um objeto"}


@pytest.mark.parametrize(("issuer", "count"), [(MEI, 1), (SIMPLES, 2), (NORMAL, 4)])
def test_the_missing_defaults_are_exactly_what_the_shortest_request_needs(issuer, count):
    missing = missing_defaults(replace(issuer, service_defaults={}))
    assert len(missing) == count
    enough = replace(issuer, service_defaults={key: issuer.service_defaults[key] for key in missing})
    assert missing_defaults(enough) == []
    assert prepare(tree(), enough).summary.total == 1000


def test_half_an_ibs_cbs_classification_is_incomplete():
    assert missing_defaults(with_defaults(MEI, cst_ibs_cbs="000")) == [
        "indicador_operacao",
        "classificacao_ibs_cbs",
    ]
