"""Requests to paste into a shell. They issue a sample; in production, or if it would fail, they only read."""

import json
import re
import shlex

from django.conf import settings

from accounts.models import Profile
from issuance.dialects import samples
from issuance.engine import checklist
from issuance.layouts.drafts import Kind

WIDTH = 96
# The shell dates the note, so that it is still good however much later it is pasted.
DATE_FIELD = re.compile(r'"(data_emissao|dhEmi)": "[^"]+"')
SHELL_DATE = """"\\1": "'$(date +%FT%T%z)'\""""
ACCESS_TOKEN = r"""sed -E 's/.*"access_token": ?"([^"]+)".*/\1/'"""


def can_issue(profile: Profile, kind: Kind) -> bool:
    """Whether a sample would succeed. It brings its own service defaults, but not the company's record."""
    if profile.production or checklist.obstacles(profile, kind):
        return False
    return kind == Kind.NFSE or not checklist.omissions(profile, kind)


def sample_kind(profile: Profile) -> Kind | None:
    return next((kind for kind in samples.enabled_kinds(profile) if can_issue(profile, kind)), None)


def native(profile: Profile, api_key: str) -> str:
    authorization = f'-H "Authorization: Bearer {api_key}"'
    if not can_issue(profile, Kind.NFSE):
        return f"curl {_base_url(profile)}/v1/companies/{profile.company.public_id} {authorization}"
    body = samples.native_service(profile)
    return (
        f"curl {_base_url(profile)}/v1/nfse {authorization} \\\n"
        f"  -H 'Idempotency-Key: {body['referencia']}' {_data(body)}"
    )


def focus(profile: Profile, token: str, reference: str = "") -> str:
    start, kind = f"curl -u {token}:", sample_kind(profile)
    if kind is None:
        return f"{start} {_base_url(profile)}/v2/hooks"
    route = f"{_base_url(profile)}/v2/{'nfsen' if kind == Kind.NFSE else kind}"
    body = samples.focus_service(profile) if kind == Kind.NFSE else samples.focus_note(profile, kind)
    reference = reference or samples.new_reference()
    return f"{start} '{route}?ref={reference}' {_data(body)}\nsleep 2; {start} {route}/{reference}"


def acbr(profile: Profile, client_id: str, client_secret: str) -> str:
    base_url, kind = _base_url(profile), sample_kind(profile)
    token = (
        f"TOKEN=$(curl -s {base_url}/oauth/token -u {client_id}:{client_secret} \\\n"
        f"  -d grant_type=client_credentials | {ACCESS_TOKEN})\n"
    )
    authorization = '-H "Authorization: Bearer $TOKEN"'
    if kind is None:
        return f"{token}curl {base_url}/empresas/{profile.company.tax_id} {authorization}"
    body = samples.acbr_service(profile) if kind == Kind.NFSE else samples.acbr_note(profile, kind)
    return f"{token}curl {base_url}/{'nfse/dps' if kind == Kind.NFSE else kind} {authorization} {_data(body)}"


def _base_url(profile: Profile) -> str:
    """A host name that is set aside for the other environment would refuse the credential."""
    own, other = settings.HOMOLOGATION_HOSTS, settings.PRODUCTION_HOSTS
    if profile.production:
        own, other = other, own
    url: str = settings.PUBLIC_URL
    return next(
        (url.replace(f"//{host}", f"//{own[0]}") for host in other if own and f"//{host}" in url), url
    )


def _data(body: samples.Body) -> str:
    """Lines break only between members, so no text changes."""
    members = json.dumps(body, ensure_ascii=False, separators=(",\n", ": ")).split("\n")
    lines = [members[0]]
    for member in members[1:]:
        if len(lines[-1]) + len(member) < WIDTH:
            lines[-1] += f" {member}"
        else:
            lines.append(member)
    return "-d " + DATE_FIELD.sub(SHELL_DATE, shlex.quote("\n  " + "\n   ".join(lines)))
