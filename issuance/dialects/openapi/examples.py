"""The small made-up values that the three dialects' samples share. Whole documents are in `dialects.samples`."""

import secrets
from uuid import UUID

from stdnum.br import cnpj

from accounts.models import Company, Environment, Profile
from issuance.dialects.openapi.operations import Json, Occasion
from issuance.dialects.samples import spare_number

JUSTIFICATION = "Documento emitido apenas como teste"
CORRECTION = "A entrega deve ser feita no portão 2"
COMPANY_NAME = "Empresa de Exemplo Ltda"
ADDRESS = {
    "logradouro": "Rua de Exemplo",
    "numero": "100",
    "bairro": "Centro",
    "codigo_municipio": "3550308",
    "cep": "01001000",
}
# Nobody can own a name under .example, so a sample that is sent as it stands hands nobody a document.
WEBHOOK_URL = "https://erp.example/carimbo"
MAILBOX = "cliente@empresa.example"


def occasion() -> Occasion:
    """For the OpenAPI documents, which are the same for everyone: a company that does not exist."""
    company = Company(
        uid=UUID(int=0),
        tax_id="11222333000181",
        legal_name=COMPANY_NAME,
        tax_regime=Company.TaxRegime.SIMPLES,
        city_code=ADDRESS["codigo_municipio"],
        city="São Paulo",
        state="SP",
    )
    return Occasion(Profile(pk=0, company=company, environment=Environment.HOMOLOGATION))


def new_cnpj() -> str:
    start = f"{10**7 + secrets.randbelow(9 * 10**7)}0001"
    return start + cnpj.calc_check_digits(start)


def voiding(occasion: Occasion, kind: str) -> Json:
    series, number = spare_number(occasion.profile, kind)
    return {
        "serie": series,
        "numero_inicial": number,
        "numero_final": number,
        "justificativa": "Número pulado durante um teste",
    }
