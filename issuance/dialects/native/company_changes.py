"""Carrying a CompanyBody's values over to the registry and the counters, in the caller's transaction."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.core.exceptions import ValidationError

from accounts.companies.registry import change_registration, change_settings, register_company
from accounts.models import Company, Credential, Profile
from issuance.dialects.errors import FieldError, InvalidInput
from issuance.dialects.native.company_fields import CompanyBody, TechnicalContact, field_names
from issuance.dialects.native.serializers import invalid_value
from issuance.engine import numbers
from issuance.engine.refusals import NumberUnavailable
from issuance.layouts import places, tax_ids
from issuance.layouts.drafts import Kind
from issuance.layouts.nfse.defaults import clean_defaults
from issuance.layouts.problems import LayoutError, ProblemCode

STREAMS = ("nfe", "cte", "nfse")
REGISTRATION = {field.name for field in Company._meta.concrete_fields}
SETTINGS = {field.name for field in Profile._meta.concrete_fields}
JUMP_REASON = "Próximo número informado pela API."

Values = dict[str, Any]


def stated_tax_id(values: Values) -> str:
    """Empty when the body has none."""
    cnpj, cpf = (tax_ids.clean(values.get(name, "")) for name in ("cnpj", "cpf"))
    if cnpj and cpf:
        raise _invalid("cpf", "conflict", "não pode ser informado junto com cnpj")
    if (cnpj and not tax_ids.is_cnpj(cnpj)) or (cpf and not tax_ids.is_cpf(cpf)):
        raise _invalid("cnpj" if cnpj else "cpf", "format", "é inválido: confira os dígitos")
    return cnpj or cpf


def create_company(credential: Credential, values: Values) -> Profile:
    """Raises InvalidInput or CompanyExists."""
    if not (tax_id := stated_tax_id(values)):
        raise _invalid("cnpj", "required", "é obrigatório, ou cpf em seu lugar")
    with _naming_fields(values):
        registration = _registration(values, known_state="")
        profile = register_company(credential.account, credential.environment, tax_id, **registration)
        _change_settings(profile, values)
    return profile


def change_company(profile: Profile, values: Values) -> None:
    """Raises InvalidInput or PermissionDenied."""
    company = profile.company
    with _naming_fields(values):
        tax_id = stated_tax_id(values) or company.tax_id
        change_registration(
            company, profile.environment, tax_id=tax_id, **_registration(values, company.state)
        )
        _change_settings(profile, values)


@contextmanager
def _naming_fields(values: Values) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        names = dict(field_names(CompanyBody()), tax_id="cpf" if values.get("cpf") else "cnpj")
        raise InvalidInput(
            [invalid_value(names.get(column, column), each[0]) for column, each in error.message_dict.items()]
        ) from None


def _registration(values: Values, known_state: str) -> Values:
    registration = {name: value for name, value in values.items() if name in REGISTRATION}
    code, name, state = (values.get(column, "") for column in ("city_code", "city", "state"))
    if not values.keys() & {"city_code", "city", "state"}:
        return registration
    if not (code or name or state):
        return registration | {"city_code": "", "city": "", "state": ""}
    if code:
        if not (city := places.municipality(code)):
            raise _invalid("endereco.codigo_municipio", "rule", "não é o código IBGE de um município")
        if state and state.upper() != city.state:
            raise _invalid("endereco.uf", "conflict", f"não é a de {city.name}, que fica em {city.state}")
        if places.find_municipality(name, city.state) not in (None, city):
            raise _invalid(
                "endereco.cidade", "conflict", f"não é a do codigo_municipio, que é de {city.name}"
            )
    elif not name:
        if state.upper() == known_state:
            return registration
        raise _invalid("endereco.cidade", "required", "é obrigatório junto com a UF, ou use codigo_municipio")
    elif not (city := places.find_municipality(name, state or known_state)):
        raise _invalid(
            "endereco.cidade", "rule", "não é um município dessa UF; confira ou use codigo_municipio"
        )
    return registration | {"city_code": city.code, "city": city.name, "state": city.state}


def _change_settings(profile: Profile, values: Values) -> None:
    changes = {name: value for name, value in values.items() if name in SETTINGS}
    if "service_defaults" in changes:
        changes["service_defaults"] = _service_defaults(profile, changes["service_defaults"])
    if "technical_contact" in changes:
        changes["technical_contact"] = _technical_contact(profile, changes["technical_contact"])
    nsus = {stream: values.get(f"{stream}_nsu", profile.starting_nsus.get(stream)) for stream in STREAMS}
    changes["starting_nsus"] = {stream: nsu for stream, nsu in nsus.items() if nsu is not None}
    change_settings(profile, **changes)
    for kind in Kind:
        if number := values.get(f"{kind}_next_number"):
            try:
                numbers.set_next_number(
                    profile, kind, getattr(profile, f"{kind}_series"), number, JUMP_REASON
                )
            except NumberUnavailable as error:
                raise InvalidInput([invalid_value(f"{kind}.proximo_numero", str(error))]) from None


def _service_defaults(profile: Profile, stated: Values | None) -> Values:
    try:
        return {} if stated is None else clean_defaults({**profile.service_defaults, **stated})
    except LayoutError as error:
        raise InvalidInput(
            [FieldError(f"nfse.padroes.{each.path[0]}", each.code, each.message) for each in error.problems]
        ) from None


def _technical_contact(profile: Profile, stated: Values | None) -> Values:
    if stated is None:
        return {}
    # A CSRT is issued to one software house, so nothing of the last contact passes to another CNPJ.
    same = stated.get("cnpj") in (None, profile.technical_contact.get("cnpj"))
    contact = {**(profile.technical_contact if same else {}), **stated}
    needed = {"cnpj", "name", "email", "phone", *(["csrt_id"] if contact.get("csrt") else [])}
    names = field_names(TechnicalContact(), "responsavel_tecnico.")
    if missing := [name for column, name in names if column in needed and not contact.get(column)]:
        raise InvalidInput([FieldError(name, "required", "é obrigatório") for name in missing])
    return contact


def _invalid(field: str, code: ProblemCode, message: str) -> InvalidInput:
    return InvalidInput([FieldError(field, code, message)])
