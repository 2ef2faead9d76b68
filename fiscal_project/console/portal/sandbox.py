"""Trying Carimbo with no certificate: the simulator makes one that only it accepts."""

import base64

import urllib3
from django.conf import settings
from django.utils.crypto import get_random_string
from stdnum.br import cnpj


class SandboxDown(Exception):
    pass


def is_offered() -> bool:
    return bool(settings.SIMULATOR_URL and settings.SIMULATOR_CONTROL_URL)


def made_up_cnpj() -> str:
    start = f"9{get_random_string(7, '0123456789')}0001"
    return start + str(cnpj.calc_check_digits(start))


def issue_certificate(tax_id: str, name: str) -> tuple[bytes, str]:
    """The file and its password. Raises SandboxDown."""
    url, body = f"{settings.SIMULATOR_CONTROL_URL}/certificates", {"cnpj": tax_id, "name": name}
    try:
        response = urllib3.request("POST", url, json=body, timeout=60, retries=False)
    except urllib3.exceptions.HTTPError as error:
        raise SandboxDown(str(error)) from error
    if response.status != 200:
        raise SandboxDown(f"HTTP {response.status}")
    issued = response.json()
    return base64.b64decode(issued["pfx"]), issued["password"]
