"""Tables that turn a nested service invoice into a DPS tree, and a DPS path back into the caller's name."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from difflib import get_close_matches
from functools import cached_property
from typing import Any, Literal

from issuance.dialects.errors import FieldError
from issuance.dialects.service_errors import MAX_ERRORS, draft_of, printable, require_object
from issuance.layouts import tax_ids
from issuance.layouts.drafts import Issuer, Tree
from issuance.layouts.money import to_decimal
from issuance.layouts.nfse import AgreementCheck, ServiceDraft, amounts
from issuance.layouts.nfse.paths import put
from issuance.layouts.problems import Path

# tpRetPisCofins, by whether PIS, COFINS and CSLL are withheld.
_WITHHOLDING_TYPES = {
    (True, True, True): "3",
    (True, True, False): "4",
    (True, False, False): "5",
    (False, True, False): "6",
    (False, True, True): "7",
    (False, False, True): "8",
    (True, False, True): "9",
}
MAX_ITEMS = 1000  # the longest list of the layout
# Takes a group's values by the caller's names, and adds values by path. Names and paths start in the group.
Finish = Callable[[dict[str, Any], Tree], Iterator[FieldError] | None]
Fields = Mapping[str, "Field | Group"]


@dataclass(frozen=True)
class Field:
    """The layout judges the value; `kind` says what the reader does first, and the type in a schema."""

    path: str = ""  # from the group; empty where the group's `finish` places the value, or nothing does
    about: str = ""
    kind: Literal["text", "integer", "date", "timestamp", "texts", "exact", "number", "flag", "tax_id"] = (
        "text"
    )
    words: Mapping[str, str] = field(default_factory=dict)  # the only values taken, and the code of each
    default: str | None = None  # when the group is there
    required: bool = False  # for a schema; the layout does the asking
    answers_for: tuple[str, ...] = ()  # other paths whose problems are told under this name


@dataclass(frozen=True, eq=False)
class Group:
    path: str
    fields: Fields
    about: str = ""
    many: bool = False
    required: bool = False
    finish: Finish | None = None

    @cached_property
    def names(self) -> dict[str, str]:
        """The caller's name by DPS path, with [] for an index."""
        names: dict[str, str] = {}
        for name, entry in self.fields.items():
            if isinstance(entry, Field):
                found = dict.fromkeys((entry.path, *entry.answers_for), name)
            else:
                inside = f"{name}[]" if entry.many else name
                found = {entry.path: inside}
                found |= {_join(entry.path, path): f"{inside}.{inner}" for path, inner in entry.names.items()}
            names = names | {path: name for path, name in found.items() if path and path not in names}
        return names

    def name_of(self, path: Path) -> str | None:
        """The field at that path; else the first one inside it; else the same for its parent."""
        tags = [step for step in path if isinstance(step, str)]
        for length in range(len(tags), 0, -1):
            wanted = "/".join(tags[:length])
            inside = (name for known, name in self.names.items() if known.startswith(f"{wanted}/"))
            if name := self.names.get(wanted) or next(inside, None):
                for index in (step for step in path if isinstance(step, int)):
                    name = name.replace("[]", f"[{index}]", 1)
                return name.partition("[]")[0]
        return None


def _join(group: str, path: str) -> str:
    return f"{group}/{path}" if group else path


def read_request(
    table: Group, body: dict[str, Any], issuer: Issuer, agreement_active: AgreementCheck, *, strict: bool
) -> ServiceDraft:
    """Raises InvalidInput with every bad field. Unless `strict`, unknown fields are passed over."""
    require_object(body)
    reader, tree = _Reader(strict), Tree()
    reader.group(table, body, tree, "")
    return draft_of(tree, reader.errors, table.name_of, issuer, agreement_active)


class _Reader:
    def __init__(self, strict: bool) -> None:
        self.strict = strict
        self.errors: list[FieldError] = []

    def group(self, table: Group, body: dict[str, Any], tree: Tree, prefix: str, base: str = "") -> None:
        """Writes into `tree`, under `base`. `prefix` starts the names of errors."""
        values = {}
        for name, supplied in body.items():
            entry = table.fields.get(name)
            if entry is None:
                self.unknown(table, name, prefix)
            elif supplied is None or supplied == "":
                continue
            elif isinstance(entry, Group):
                self.nested(entry, supplied, tree, prefix + name, _join(base, entry.path).rstrip("/"))
            else:
                try:
                    values[name] = value = _convert(entry, supplied)
                except ValueError as error:
                    self.errors.append(FieldError(prefix + name, "format", str(error)))
                    continue
                if path := tax_ids.tag_of(value) if entry.kind == "tax_id" else entry.path:
                    put(tree, _join(base, path), value)
        if values:
            self.finish(table, values, tree, prefix, base)

    def finish(self, table: Group, values: dict[str, Any], tree: Tree, prefix: str, base: str) -> None:
        additions = {
            entry.path: entry.default
            for name, entry in table.fields.items()
            if isinstance(entry, Field) and entry.default and name not in values
        }
        for error in (table.finish and table.finish(values, additions)) or ():
            self.errors.append(FieldError(f"{prefix}{error.field}", error.code, error.message))
        for path, value in additions.items():
            put(tree, _join(base, path), value)

    def nested(self, table: Group, supplied: Any, tree: Tree, name: str, path: str) -> None:
        if not table.many:
            if isinstance(supplied, dict):
                self.group(table, supplied, tree, f"{name}.", path)
            else:
                self.errors.append(FieldError(name, "format", "deve ser um objeto"))
        elif not isinstance(supplied, list) or not all(isinstance(item, dict) for item in supplied):
            self.errors.append(FieldError(name, "format", "deve ser uma lista de objetos"))
        elif len(supplied) > MAX_ITEMS:
            self.errors.append(FieldError(name, "format", f"aceita no máximo {MAX_ITEMS} itens"))
        else:
            items = [Tree() for _ in supplied]
            for index, item in enumerate(supplied):
                self.group(table, item, items[index], f"{name}[{index}].")
            put(tree, path, items)

    def unknown(self, table: Group, name: str, prefix: str) -> None:
        if self.strict and len(self.errors) < MAX_ERRORS:
            hint = "".join(f"; seria {near}?" for near in get_close_matches(printable(name), table.fields, 1))
            self.errors.append(
                FieldError(prefix + printable(name), "unknown", f"não é um campo aceito{hint}")
            )


def _convert(entry: Field, supplied: Any) -> Any:
    if entry.kind == "exact":
        return amounts.exact(supplied)
    if entry.kind == "number":
        if (number := to_decimal(supplied)) < 0:
            raise ValueError("não pode ser negativo")
        return number
    if entry.kind == "tax_id":
        cleaned = tax_ids.clean(str(supplied)) if isinstance(supplied, str | int) else ""
        if len(cleaned) not in (11, 14):
            raise ValueError(
                "deve ser um CPF (11 dígitos) ou um CNPJ (14 caracteres), com os zeros à esquerda"
            )
        return cleaned
    if entry.words:
        word = str(supplied).strip().lower() if isinstance(supplied, str | int) else ""
        if word not in entry.words:
            raise ValueError(f"deve ser um destes valores: {', '.join(entry.words)}")
        return entry.words[word]
    return supplied


def flag(path: str, about: str = "", *, yes: str = "1", no: str = "0", **options: Any) -> Field:
    return Field(path, about, "flag", {"true": yes, "false": no, "1": yes, "0": no}, **options)


def sum_contributions(additions: Tree, pis: Decimal, cofins: Decimal, csll: Decimal, base: str = "") -> None:
    """The layout has one amount for the three, and a code that says which of them it holds (NT 007)."""
    if withholding_type := _WITHHOLDING_TYPES.get((bool(pis), bool(cofins), bool(csll))):
        additions[_join(base, "vRetCSLL")] = pis + cofins + csll
        additions[_join(base, "piscofins/tpRetPisCofins")] = withholding_type
