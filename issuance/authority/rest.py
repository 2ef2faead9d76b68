"""JSON calls to the national NFS-e system, whose member names come in any letter case."""

import json
import re
from dataclasses import dataclass, replace
from typing import Any

from issuance.authority.answers import Answer, Verdict
from issuance.authority.codes import verdict_of
from issuance.authority.transport import Connection, Reply

# With several errors in one answer, the one that most limits what may be done next decides.
_PRECEDENCE = (Verdict.DUPLICATE, Verdict.UNKNOWN, Verdict.CERTIFICATE, Verdict.UNAVAILABLE)
_REFUSING_STATUSES = (400, 401, 403, 409, 422)


@dataclass(frozen=True)
class Result:
    reply: Reply
    members: dict[str, Any]  # names in lower case, at every depth

    def answer(self, verdict: Verdict, code: str = "", message: str = "") -> Answer:
        return Answer(verdict, code, message, self.reply.body, self.reply.status)

    def messages(self, *names: str) -> tuple[tuple[str, str], ...]:
        """The (code, text) pairs under these members."""
        return tuple(
            (
                text(item, "codigo"),
                " ".join(filter(None, (text(item, "descricao"), text(item, "complemento")))),
            )
            for name in names
            for item in objects(self.members, name)
        )

    @property
    def errors(self) -> tuple[tuple[str, str], ...]:
        return self.messages("erro", "erros")

    def refusal(self) -> Answer:
        """What a reply that is no success says. Only the system's own codes make a rejection."""
        coded = [error for error in self.errors if re.fullmatch(r"(E|RNG)[0-9]{3,4}", error[0])]
        if not coded:
            return replace(self.reply.unreadable(), notices=self.errors)
        by_verdict = {verdict_of(code): (code, words) for code, words in reversed(coded)}
        verdict = next((verdict for verdict in _PRECEDENCE if verdict in by_verdict), Verdict.REJECTED)
        code, message = by_verdict.get(verdict, coded[0])
        if self.reply.status not in _REFUSING_STATUSES:
            verdict = Verdict.UNKNOWN
        elif self.reply.status == 403 and verdict in (Verdict.REJECTED, Verdict.UNKNOWN):
            verdict = Verdict.CERTIFICATE
        return replace(self.answer(verdict, code, message), notices=self.errors)


def objects(members: dict[str, Any], name: str) -> list[dict[str, Any]]:
    """A member that may be an object, a list of them, or null."""
    value = members.get(name)
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, dict)]


def text(members: dict[str, Any], name: str) -> str:
    """A member as text that a database can store."""
    value = members.get(name)
    if not isinstance(value, str | int):
        return ""
    return str(value).replace("\0", "").encode(errors="replace").decode().strip()


def call(connection: Connection, url: str, body: dict[str, str] | None = None) -> Result | Answer:
    """POSTs the body, or GETs. Returns the JSON object that came, or an answer that says why none did."""
    headers = {"Accept": "application/json"}
    if body is None:
        reply = connection.request("GET", url, headers)
    else:
        headers["Content-Type"] = "application/json"
        reply = connection.request("POST", url, headers, json.dumps(body).encode())
    if isinstance(reply, Answer):
        return reply
    try:
        members = json.loads(reply.body.decode("utf-8-sig", "replace"), object_pairs_hook=_lower_case)
    except ValueError, RecursionError:
        members = None
    return Result(reply, members) if isinstance(members, dict) else reply.unreadable()


def _lower_case(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    return {name.lower(): value for name, value in pairs}
