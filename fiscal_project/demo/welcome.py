"""What the demo prints once it is ready."""

from pathlib import Path
from typing import Any

from accounts.credentials import find_credential
from accounts.models import Credential
from issuance.dialects import sample_commands


def request_to_paste(token: str) -> str:
    credential = find_credential(token, Credential.Kind.FOCUS)
    if not (credential and credential.profile):
        return "(That token has been revoked. Create another on the client's pages.)"
    return sample_commands.focus(credential.profile, token, "pedido1")


def text(access: dict[str, Any], folder: Path) -> str:
    base_url, account = access["base_url"], access["accounts"][0]
    token = account["companies"][0]["focus_token"]
    people = ", ".join("{username} / {password}".format(**each["user"]) for each in access["accounts"])
    return f"""
Carimbo is running against its simulator. Nothing here has fiscal value. Ctrl-C stops it.

  API           {base_url}
  Admin         {base_url}/admin/  ({access["admin"]["username"]} / {access["admin"]["password"]})
  Clients       {base_url}/conta/  ({people})
  Simulator     {access["simulator_url"]}
  Focus token   {token}
  ACBr client   {account["client_id"]} / {account["client_secret"]}
  API key       {account["api_key"]}
  All of them   {folder / "demo.json"}

Issue an NF-e, then ask for it:

{request_to_paste(token)}
"""
