"""A checked DPS, which can be numbered and signed in either layout."""

import json
from dataclasses import dataclass, field, replace
from datetime import datetime

from lxml import etree

from issuance.authority.signing import Signer
from issuance.layouts.drafts import Draft, Issuer, Kind, Route, Sealed, Summary, Tree
from issuance.layouts.nfse import clock, codes, layout_b, schemas, sealing
from issuance.layouts.nfse.paths import PRICE, amount, get, problem
from issuance.layouts.problems import LayoutError
from issuance.layouts.xsd import build


@dataclass
class ServiceDraft:
    tree: Tree  # infDPS, checked, in layout A
    emails: tuple[str, ...] = ()
    series: int | None = None
    number: int | None = None
    kind: Kind = field(init=False, default=Kind.NFSE)
    summary: Summary = field(init=False)
    route: Route | None = field(init=False)

    def __post_init__(self) -> None:
        taker = self.tree.get("toma", {})
        self.summary = Summary(
            issued_at=datetime.fromisoformat(self.tree["dhEmi"]),
            total=amount(self.tree, PRICE),
            recipient_tax_id=taker.get("CNPJ") or taker.get("CPF", ""),
            recipient_name=taker.get("xNome", ""),
            recipient_emails=self.emails,
            competence=self.tree["dCompet"],
            replaces_key=get(self.tree, "subst/chSubstda") or "",
        )
        self.route = Route(layout="A") if any(layout_b.obstacles(self.tree)) else None

    def seal(self, signer: Signer, series: int, number: int, route: Route) -> Sealed:
        """The key is the DPS Id, the same in both layouts. A route that names no layout means B."""
        tree = self._numbered(series, number)
        # Layout B drops and merges values, so the tree cannot be read back from the XML.
        source = json.dumps({"infDPS": tree, "emails": self.emails}, ensure_ascii=False).encode()
        return sealing.seal(signer, _write(tree, (self.route or route).layout), source)

    def backdated(self) -> ServiceDraft:
        """The same DPS with an earlier dhEmi, for when Sefin's clock is behind (E0008)."""
        latest = min(self.summary.issued_at, datetime.now(clock.SEFIN_ZONE))
        moment = clock.backdate(latest, clock.MARGIN_AFTER_REFUSAL)
        return replace(self, tree=self.tree | {"dhEmi": moment.isoformat()})

    def _numbered(self, series: int, number: int) -> Tree:
        if series not in codes.SERIES:
            raise LayoutError([problem("serie", "rule", f"deve estar entre 1 e {codes.SERIES[-1]} (E0010)")])
        provider = self.tree["prest"]
        taxpayer = f"2{provider['CNPJ']}" if "CNPJ" in provider else f"1000{provider['CPF']}"
        dps_id = f"DPS{self.tree['cLocEmi']}{taxpayer}{series:05}{number:015}"
        return self.tree | {"Id": dps_id, "serie": str(series), "nDPS": str(number)}


def reopen(xml: bytes, source: bytes, issuer: Issuer) -> ServiceDraft:
    """The draft behind a sealed DPS, numbered. Later changes to the company play no part in it."""
    stored = json.loads(bytes(source))
    tree = stored["infDPS"]
    return ServiceDraft(tree, tuple(stored["emails"]), int(tree["serie"]), int(tree["nDPS"]))


def preview(draft: Draft, series: int, number: int, layout: str) -> bytes:
    """The document that `seal` would sign. Raises LayoutError."""
    assert isinstance(draft, ServiceDraft)
    layout = draft.route.layout if draft.route else layout
    return sealing.document(_write(draft._numbered(series, number), layout))


def _write(tree: Tree, layout: str) -> etree._Element:
    schema = schemas.layout_a()
    root = build(schema.node("DPS"), {"versao": schemas.VERSION, "infDPS": tree})
    schema.validate(root)
    if layout == "A":
        return root
    moved = layout_b.from_a(tree)
    root[0].clear()
    root[0].set("Id", moved.pop("Id"))
    _append(root[0], moved, str(root.tag).removesuffix("DPS"))
    if official := schemas.layout_b():
        official.validate(root)
    return root


def _append(parent: etree._Element, tree: Tree, namespace: str) -> None:
    """Layout B has no schema to drive the writer, so its tree is written as it stands."""
    for tag, value in tree.items():
        for entry in value if isinstance(value, list) else (value,):
            child = etree.SubElement(parent, namespace + tag)
            if isinstance(entry, dict):
                _append(child, entry, namespace)
            else:
                child.text = entry
