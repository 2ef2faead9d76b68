"""What a company still lacks before it can issue."""

from django.conf import settings

from accounts.models import Profile
from issuance.engine.issuers import certificate_lack
from issuance.engine.refusals import Lack, NotReady
from issuance.layouts.drafts import Kind
from issuance.models.base import KINDS


def lacks(profile: Profile, kind: str) -> list[Lack]:
    """What no request body can make up for."""
    found = []
    if not (profile.active and getattr(profile, f"{kind}_enabled")):
        found.append(Lack("disabled", f"Emitente ainda não habilitado para emissão de {dict(KINDS)[kind]}."))
    if lack := certificate_lack(profile):
        found.append(lack)
    if not (profile.company.state and profile.company.city_code):
        found.append(Lack("city_code", "O cadastro da empresa não tem município e UF."))
    if kind == Kind.NFCE and profile.qr_version == 2 and not (profile.csc and profile.csc_id):
        found.append(
            Lack("csc", "Código CSC não configurado: o QR code versão 2 precisa do CSC e de seu id.")
        )
    if profile.simulated and not settings.SIMULATOR_URL:
        found.append(Lack("simulator", "A empresa usa o simulador, mas esta instalação não tem um."))
    return found


def ensure_ready(profile: Profile, kind: str) -> None:
    if found := lacks(profile, kind):
        raise NotReady(found)
