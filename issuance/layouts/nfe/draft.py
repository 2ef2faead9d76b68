"""A checked note, and its sealing under a number and a route."""

import base64
import hashlib
import json
from copy import deepcopy
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

from lxml import etree

from issuance.authority.signing import Signer, digest_of
from issuance.layouts import xsd
from issuance.layouts.drafts import Draft, Issuer, Kind, Route, Sealed, Tree
from issuance.layouts.nfe import numbering, qr_code
from issuance.layouts.nfe.documents import read, summary_of
from issuance.layouts.nfe.schemas import MODELS, NAMESPACE, NORMAL, NOTE, OFFLINE, content_node
from issuance.layouts.parsing import to_bytes
from issuance.layouts.problems import LayoutError, Problem
from issuance.layouts.times import zone_of

# SEFAZ takes messages of up to 500 KB (214); the signature and the envelope need the rest.
MAX_CONTENT_BYTES = 500 * 1024 - 5000


@dataclass(frozen=True)
class Source:
    """What the caller said that the signed XML does not tell."""

    series: int | None = None
    number: int | None = None
    is_bound: bool = False  # to its route
    key: str = ""  # when the caller's Id, hashCSRT or qrCode holds for this key alone
    recipient_name: str = ""
    recipient_emails: tuple[str, ...] = ()
    csrt: str = field(default="", repr=False)
    supplement: Tree = field(default_factory=dict)

    def dump(self) -> bytes:
        return json.dumps(vars(self)).encode()

    @classmethod
    def load(cls, dumped: bytes) -> Source:
        return cls(**json.loads(dumped or b"{}"))


class NoteDraft:
    """`content` is a checked infNFe. Sealing replaces what depends on its number and route."""

    def __init__(self, content: Tree, issuer: Issuer, source: Source) -> None:
        self.content = content
        self.issuer = issuer
        self.source = source
        self.kind = Kind.NFCE if content["ide"]["mod"] == MODELS[Kind.NFCE] else Kind.NFE
        self.series = source.series
        self.number = source.number
        self.route = _route_of(content["ide"]) if source.is_bound else None
        summary = summary_of(content)
        self.summary = replace(
            summary,
            recipient_name=source.recipient_name or summary.recipient_name,
            recipient_emails=tuple(source.recipient_emails) or summary.recipient_emails,
        )
        self._root = xsd.build(NOTE.node("NFe"), {"infNFe": content})
        self._spare_code = numbering.draw_code(int(content["ide"]["cNF"]))

    def size(self) -> int:
        return len(to_bytes(self._root))

    def seal(self, signer: Signer, series: int, number: int, route: Route) -> Sealed:
        key = self._stamp(series, number, route)
        signed = signer.sign(self._root, f"NFe{key}")
        digest = digest_of(signed)
        if route.emission_type == OFFLINE:
            parameters = qr_code.offline_parameters(key, self.issuer, self.content, digest, signer)
            self._add_supplement(signed, parameters)
        elif self.kind == Kind.NFCE:
            self._add_supplement(signed, qr_code.online_parameters(key, self.issuer))
        elif self.source.supplement:
            signed.insert(1, xsd.build(NOTE.node("NFe", "infNFeSupl"), self.source.supplement))
        NOTE.validate(signed)
        return Sealed(key, digest, to_bytes(signed), self.source.dump())

    def unsigned(self, series: int, number: int) -> bytes:
        key = self._stamp(series, number, self.route or Route())
        root = deepcopy(self._root)
        if self.kind == Kind.NFCE:
            self._add_supplement(root, qr_code.online_parameters(key, self.issuer))
        return to_bytes(root)

    def _add_supplement(self, root: etree._Element, parameters: str) -> None:
        supplement = qr_code.supplement(self.issuer, parameters) | self.source.supplement
        root.insert(1, xsd.build(NOTE.node("NFe", "infNFeSupl"), supplement))

    def _stamp(self, series: int, number: int, route: Route) -> str:
        """Writes the number and the route into the unsigned note. Returns its key."""
        ide = self._identification(series, number, route)
        key = numbering.key_of(ide, self.issuer.tax_id)
        if self.source.key not in ("", key):
            raise LayoutError([Problem((), "conflict", "Os dados enviados só valem para a chave original")])
        self._root[0].set("Id", f"NFe{key}")
        self._replace("ide", ide | {"cDV": key[-1]})
        if contact := self.content.get("infRespTec"):
            self._replace("infRespTec", contact | self._csrt_fields(contact, key))
        return key

    def _identification(self, series: int, number: int, route: Route) -> Tree:
        if problems := numbering.series_problems(series, self.issuer.tax_id):
            raise LayoutError(problems)
        ide = self.content["ide"] | {"serie": series, "nNF": number, "tpEmis": route.emission_type}
        if int(ide["cNF"]) == number:
            ide["cNF"] = self._spare_code
        in_contingency = route.emission_type != NORMAL
        ide["dhCont"] = (route.contingency_since or datetime.now(UTC)) if in_contingency else None
        ide["xJust"] = route.justification if in_contingency else None
        node, zone = content_node().children["ide"], zone_of(self.issuer.state)
        checked, problems = xsd.inspect(node, ide, zone=zone, fold=self.issuer.fold_accents)
        if problems:
            raise LayoutError([replace(problem, path=("ide", *problem.path)) for problem in problems])
        return checked | {"dhEmi": ide["dhEmi"]}

    def _csrt_fields(self, contact: Tree, key: str) -> Tree:
        """The hash covers the key, so each sealing computes its own."""
        own = self.issuer.technical_contact
        if self.source.csrt:
            csrt_id, csrt = contact["idCSRT"], self.source.csrt
        elif own and own.csrt and own.cnpj == contact["CNPJ"] and not self._keeps_callers_hash(contact):
            csrt_id, csrt = own.csrt_id.zfill(2), own.csrt
        else:
            return {}
        digest = hashlib.sha1((csrt + key).encode()).digest()
        return {"idCSRT": csrt_id, "hashCSRT": base64.b64encode(digest).decode()}

    def _keeps_callers_hash(self, contact: Tree) -> bool:
        return bool(self.source.key) and not holds_csrt(self.issuer, contact)

    def _replace(self, name: str, group: Tree) -> None:
        note = self._root[0]
        old = next(note.iterchildren(f"{{{NAMESPACE}}}{name}"))
        note.replace(old, xsd.build(content_node().children[name], group))


def holds_csrt(issuer: Issuer, contact: Tree) -> bool:
    """Whether the company's record has the CSRT that this infRespTec names."""
    own = issuer.technical_contact
    if not own or not own.csrt or own.cnpj != contact.get("CNPJ"):
        return False
    return str(contact.get("idCSRT") or own.csrt_id).zfill(2) == own.csrt_id.zfill(2)


def _route_of(ide: Tree) -> Route:
    since = datetime.fromisoformat(ide["dhCont"]) if "dhCont" in ide else None
    return Route(int(ide["tpEmis"]), since, ide.get("xJust", ""))


def reopen(xml: bytes, source: bytes, issuer: Issuer) -> NoteDraft:
    """A sealed note, to be sealed again under another number or route."""
    return NoteDraft(read(xml)["infNFe"], issuer, Source.load(source))


def preview(draft: Draft, series: int, number: int) -> bytes:
    """The note as it would be sent, without a signature."""
    assert isinstance(draft, NoteDraft)
    return draft.unsigned(series, number)
