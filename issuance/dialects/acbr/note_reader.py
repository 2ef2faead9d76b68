"""ACBr's NF-e and NFC-e bodies, which are the official layout but for a few older tags."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from issuance.dialects.errors import FieldError, InvalidInput
from issuance.dialects.service_errors import printable, require_object
from issuance.layouts import nfe
from issuance.layouts.drafts import Draft, Issuer, Kind, Tree
from issuance.layouts.money import is_zero
from issuance.layouts.problems import LayoutError, Path, Problem

_ENVELOPE = ("infNFe", "infNFeSupl", "ambiente", "referencia")
_IBS, _CBS = "gIBSMonoAdRem", "gCBSMonoAdRem"
# The single-phase group was split by tax after ACBr's API was published: where each of its tags went.
_MONO_TAGS: dict[str, dict[str, tuple[str, ...]]] = {
    "gMonoPadrao": {
        "qBCMono": (_IBS, _CBS),
        **dict.fromkeys(("adRemIBS", "vIBSMono"), (_IBS,)),
        **dict.fromkeys(("adRemCBS", "vCBSMono"), (_CBS,)),
    },
    "gMonoReten": {
        "qBCMonoReten": (_IBS, _CBS),
        **dict.fromkeys(("adRemIBSReten", "vIBSMonoReten"), (_IBS,)),
        **dict.fromkeys(("adRemCBSReten", "vCBSMonoReten"), (_CBS,)),
    },
    "gMonoRet": {
        "vIBSMonoRet": (_IBS,),
        "vCBSMonoRet": (_CBS,),
        **dict.fromkeys(("qBCMonoRet", "adRemIBSRet", "adRemCBSRet"), ()),
    },
    "gMonoDif": dict.fromkeys(("pDifIBS", "vIBSMonoDif", "pDifCBS", "vCBSMonoDif"), ()),
}


def read_note(body: dict[str, Any], kind: Kind, issuer: Issuer) -> Draft:
    """The whole envelope, though `ambiente` and `referencia` are the view's to judge. Raises InvalidInput."""
    return _read(body, lambda tree, supplement: nfe.prepare(tree, kind, issuer, supplement=supplement))


def read_correction(body: dict[str, Any], xml: bytes, source: bytes, issuer: Issuer) -> Draft:
    """New content for the rejected offline NFC-e in `xml`. Raises InvalidInput."""
    return _read(body, lambda tree, _: nfe.correct(xml, source, tree, issuer))


def _read(body: dict[str, Any], prepare: Callable[[Tree, Tree], Draft]) -> Draft:
    require_object(body)
    errors = [
        FieldError(printable(name), "unknown", "não é um campo conhecido")
        for name in body
        if name not in _ENVELOPE
    ]
    content, supplement = body.get("infNFe"), body.get("infNFeSupl") or {}
    if not isinstance(supplement, dict):
        errors.append(FieldError("infNFeSupl", "format", "deve ser um objeto"))
        supplement = {}
    if content is None:
        raise InvalidInput([*errors, FieldError("infNFe", "required", "é obrigatório")])
    if not isinstance(content, dict):
        raise InvalidInput([*errors, FieldError("infNFe", "format", "deve ser um objeto")])

    older = _OlderTags()
    tree = older.updated(content)
    problems = _missing_numbers(content) + older.problems
    try:
        draft = prepare(tree, supplement)
    except LayoutError as error:
        problems += [replace(p, path=older.as_sent(p.path)) for p in error.problems]
    if errors or problems:
        named = (FieldError(_name(problem.path), problem.code, problem.message) for problem in problems)
        raise InvalidInput(list(dict.fromkeys([*errors, *named])))
    return draft


def _missing_numbers(content: Tree) -> list[Problem]:
    """In this dialect the caller numbers its notes."""
    ide = content.get("ide")
    missing = [tag for tag in ("serie", "nNF") if isinstance(ide, dict) and ide.get(tag) in (None, "")]
    return [Problem(("ide", tag), "required", "é obrigatório") for tag in missing]


def _name(path: Path) -> str | None:
    if not path:
        return None
    name = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path)
    return printable(name[1:] if path[0] == "infNFeSupl" else f"infNFe{name}")


def _group(tree: object, name: str) -> Tree:
    found = tree.get(name) if isinstance(tree, dict) else None
    return found if isinstance(found, dict) else {}


class _OlderTags:
    """Moves the tags that the layout has renamed since, without changing the caller's body."""

    def __init__(self) -> None:
        self.problems: list[Problem] = []
        self.moved: dict[Path, Path] = {}

    def as_sent(self, path: Path) -> Path:
        for size in range(len(path), 0, -1):
            if path[:size] in self.moved:
                return self.moved[path[:size]] + path[size:]
        return path

    def updated(self, content: Tree) -> Tree:
        items = content.get("det")
        if not isinstance(items, list):
            return content
        return content | {"det": [self._item(item, ("det", i, "imposto")) for i, item in enumerate(items)]}

    def _item(self, item: Any, path: Path) -> Any:
        taxes = _group(item, "imposto")
        changes = {}
        if (selective := _group(taxes, "IS")).get("pISEspec") is not None and "adRemIS" not in selective:
            changes["IS"] = selective | {"pISEspec": None, "adRemIS": selective["pISEspec"]}
            self.moved[(*path, "IS", "adRemIS")] = (*path, "IS", "pISEspec")
        if mono := _group(reform := _group(taxes, "IBSCBS"), "gIBSCBSMono"):
            changes["IBSCBS"] = reform | {"gIBSCBSMono": self._mono(mono, (*path, "IBSCBS", "gIBSCBSMono"))}
        return item | {"imposto": taxes | changes} if changes else item

    def _mono(self, mono: Tree, path: Path) -> Tree:
        if _IBS in mono or _CBS in mono:  # already in the current form
            return mono
        split = dict(mono)
        for part, destinations in _MONO_TAGS.items():
            if not isinstance(mono.get(part), dict):
                continue
            for tag, value in split.pop(part).items():
                for tax in destinations.get(tag, ()):
                    split.setdefault(tax, {}).setdefault(part, {})[tag] = value
                    self.moved[(*path, tax, part)] = (*path, part)
                if not destinations.get(tag) and value is not None and not is_zero(value):
                    self.problems.append(
                        Problem((*path, part, tag), "unknown", "não existe no leiaute atual")
                    )
        return split
