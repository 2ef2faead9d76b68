"""Reading a company's body and applying it. Run inside a transaction: a fault may come midway."""

import base64
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.core.exceptions import ValidationError
from rest_framework import exceptions
from rest_framework.fields import CharField

from accounts.companies import certificates, logos
from accounts.companies.registry import change_settings, profiles_of
from accounts.models import Certificate, Company, Profile
from issuance.dialects.focus.companies import fields
from issuance.dialects.focus.companies.fields import CERTIFICATE, LOGO
from issuance.dialects.focus.companies.presenter import remembered, service_switches
from issuance.dialects.focus.errors import FocusError
from issuance.engine import numbers
from issuance.engine.refusals import NumberUnavailable
from issuance.layouts import places

Values = dict[str, Any]

CERTIFICATE_FAULTS = {
    "other_holder": "Certificado não pertence ao CNPJ informado",
    "expired": "Certificado com prazo de validade vencido",
    "unreadable": "Houve um erro ao instalar o certificado, verifique se a senha está correto e o arquivo está "
    "no formato PFX ou P12 codificado em base64",
}
LENGTHS = {"cnpj": 14, "cpf": 11, "cep": 8}  # sent as JSON numbers, these lose their leading zeros
JUMP_REASON = "Próximo número informado no cadastro da empresa"


def refusal(faults: dict[str, str]) -> FocusError:
    details = [
        {
            "codigo": "erro_validacao",
            "mensagem": f"{name.replace('_', ' ').capitalize()} {text}",
            "campo": name,
        }
        for name, text in faults.items()
    ]
    return FocusError(422, "erro_validacao", "Erro de validação", erros=details)


@contextmanager
def under_focus_names(names: dict[str, str]) -> Iterator[None]:
    """`names` maps Focus's fields to the model's."""
    try:
        yield
    except ValidationError as error:
        by_field = {field: name for name, field in names.items()}
        faults = {by_field.get(field, field): " ".join(texts) for field, texts in error.message_dict.items()}
        raise refusal(faults) from None


def read_values(body: Values) -> Values:
    """The known fields, typed. Null means left out."""
    if isinstance(body.get("empresa"), dict):
        body = body["empresa"]
    values, faults = {}, {}
    for name, field in fields.TYPES.items():
        given = body.get(name)
        if given is None or (given == "" and not isinstance(field, CharField)):
            continue
        try:
            values[name] = field.run_validation(given)
        except exceptions.ValidationError as error:
            faults[name] = " ".join(map(str, error.detail))
        else:
            if name in LENGTHS and isinstance(given, int):
                values[name] = values[name].zfill(LENGTHS[name])
    if faults:
        raise refusal(faults)
    return values


def registration_of(values: Values, current: Company | None) -> Values:
    """Company's fields. Focus names the city; the layouts need its IBGE code too."""
    registration = {field: values[name] for name, field in fields.REGISTRATION.items() if name in values}
    name, state, code = (registration.pop(field, "") for field in ("city", "state", "city_code"))
    recorded = (current.city, current.state) if current else ("", "")
    name, state = name or recorded[0], state or recorded[1]
    if code and not values.get("municipio"):
        place = places.municipality(code)
        fault = {"codigo_municipio": "não é um código do IBGE"}
    elif (name, state) != recorded:
        place = places.find_municipality(name, state)
        fault = {"municipio": f"'{name}' não foi encontrado na UF '{state}'"}
    else:
        return registration
    if place is None:
        raise refusal(fault)
    return registration | {"city": place.name, "state": place.state, "city_code": place.code}


def apply_settings(profiles: list[Profile], values: Values) -> None:
    for profile in profiles:
        own = {
            name: value
            for name, value in values.items()
            if fields.environment_of(name) in (None, profile.environment)
        }
        _change_profile(profile, own)
        _move_counters(profile, own)
        _change_logo(profile, own)
    if values.get(CERTIFICATE):
        _install_certificate(profiles, values)


def _change_profile(profile: Profile, values: Values) -> None:
    names = {name: field for name, field in fields.SETTINGS.items() if name in values}
    changes = {field: values[name] for name, field in names.items()}
    kept = remembered(profile) | {name: values[name] for name in fields.REMEMBERED if name in values}
    if told := {name: values[name] for name in fields.SERVICE_SWITCHES if name in values}:
        # Until a client names a switch, that switch does not hold the service routes open.
        switches = {name: on and name in kept for name, on in service_switches(profile).items()} | told
        kept |= switches
        changes["nfse_enabled"] = any(switches.values())
    with under_focus_names(names):
        change_settings(profile, **changes, vendor_settings=profile.vendor_settings | {"focus": kept})


def _move_counters(profile: Profile, values: Values) -> None:
    for kind, name in {kind: name for name, kind in fields.NEXT_NUMBERS.items() if name in values}.items():
        series = getattr(profile, f"{kind}_series")
        try:
            if values[name] != numbers.next_number(profile, kind, series):
                numbers.set_next_number(profile, kind, series, values[name], JUMP_REASON)
        except NumberUnavailable as error:
            raise refusal({name: str(error)}) from None


def _decoded(text: str) -> bytes:
    """Also as a data: URL. What is not base64 is left for the file's reader to refuse."""
    try:
        return base64.b64decode(text.rpartition(",")[2])
    except ValueError:
        return b""


def _change_logo(profile: Profile, values: Values) -> None:
    if values.get(LOGO):
        try:
            logos.set_logo(profile, _decoded(values[LOGO]))
        except ValidationError as error:
            raise refusal({LOGO: error.messages[0]}) from None
    elif values.get("delete_logo"):
        logos.remove_logo(profile)


def _install_certificate(profiles: list[Profile], values: Values) -> None:
    try:
        certificate = certificates.read_certificate(
            _decoded(values[CERTIFICATE]), values.get("senha_certificado", "")
        )
        for profile in profiles:
            certificates.install_certificate(profile, certificate)
    except ValidationError as error:
        raise refusal({CERTIFICATE: CERTIFICATE_FAULTS.get(error.code or "", error.messages[0])}) from None
    for profile in profiles:
        if not remembered(profile).get("certificado_especifico"):
            _share_with_branches(profile, certificate)


def _share_with_branches(profile: Profile, certificate: Certificate) -> None:
    """A branch keeps a certificate that is marked as its own, or that lasts at least as long."""
    related = profiles_of(profile.company.account, profile.environment).filter(
        company__tax_id__startswith=certificate.tax_id[:8]
    )
    for branch in related.exclude(certificate__valid_until__gte=certificate.valid_until):
        shares = not remembered(branch).get("certificado_especifico")
        if shares and certificates.serves(certificate, branch.company.tax_id):
            certificates.install_certificate(branch, certificate)
