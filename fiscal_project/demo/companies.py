"""The demo's made-up companies."""

from typing import Any

TECHNICAL_CONTACT = {
    "cnpj": "11444777000161",
    "name": "Suporte da demonstração",
    "email": "suporte@example.com",
    "phone": "1130000000",
    "csrt_id": "01",
    "csrt": "CSRTDEDEMONSTRACAO000000000000000000",
}

_SERVICE = {"codigo_tributacao_nacional": "010701", "codigo_nbs": "115013000"}
_SIMPLES = {
    **_SERVICE,
    "regime_apuracao_simples": 1,
    "percentual_tributos_simples": "6.00",
    "aliquota_iss": "2.01",
}
# By tax regime (CRT).
SERVICE_DEFAULTS: dict[int, dict[str, Any]] = {
    1: _SIMPLES,
    2: {**_SIMPLES, "regime_apuracao_simples": 2},
    3: {
        **_SERVICE,
        "aliquota_iss": "5.00",
        "percentual_tributos_federais": "13.45",
        "percentual_tributos_estaduais": "0.00",
        "percentual_tributos_municipais": "5.00",
    },
    4: _SERVICE,
}


def _company(
    tax_id: str, name: str, regime: int, ie: str, city: str, code: str, state: str, cep: str
) -> dict[str, Any]:
    return {
        "tax_id": tax_id,
        "legal_name": name,
        "tax_regime": regime,
        "state_registration": ie,
        "municipal_registration": "12345",
        "street": "Rua de Exemplo",
        "street_number": "100",
        "district": "Centro",
        "city": city,
        "city_code": code,
        "state": state,
        "postal_code": cep,
        "email": "fiscal@example.com",
    }


CARRIER = "12ABC34501DE35"
ACCOUNTS = {
    "Grupo Exemplo": [
        _company(
            "11222333000181",
            "Papelaria Exemplo Ltda",
            1,
            "110042490114",
            "São Paulo",
            "3550308",
            "SP",
            "01001000",
        ),
        _company(
            "22333444000181",
            "Indústria Exemplo S.A.",
            3,
            "1234567850",
            "Curitiba",
            "4106902",
            "PR",
            "80010000",
        ),
        _company(CARRIER, "Transportes Exemplo Ltda", 3, "041234561", "Manaus", "1302603", "AM", "69005000"),
    ],
    "Outra Conta": [
        _company(
            "33444555000181",
            "Mercado Exemplo Ltda",
            1,
            "12345674",
            "Rio de Janeiro",
            "3304557",
            "RJ",
            "20010000",
        ),
    ],
}
