"""Finding, patching and compiling the official schemas."""

import threading
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from tempfile import TemporaryDirectory

from lxml import etree

from issuance.layouts import problems
from issuance.layouts.parsing import local_name
from issuance.layouts.xsd.model import XS, Compiler, Node

_schema_dir: Path | None = None
_compiling = threading.Lock()


def configure(schema_dir: str | Path | None) -> None:
    """Schema files in this folder, or in a bundle unpacked below it, replace those of the same name."""
    global _schema_dir
    _schema_dir = Path(schema_dir) if schema_dir else None


@cache
def _nfelib() -> Path:
    # Located without importing the package, whose bindings take seconds to load.
    return Path(str(distribution("nfelib").locate_file("nfelib")))


class _Files:
    """The files of one schema, with their patterns patched."""

    def __init__(self, entry: Path, schema_dir: Path | None, patches: Mapping[str, str]) -> None:
        self.patches = patches
        self.folders = [entry.parent]
        if schema_dir:
            # Official bundles are named in release order: PL_010h follows PL_010f.
            bundles = sorted(found.parent for found in schema_dir.rglob(entry.name))
            self.folders[:0] = [*bundles[-1:], schema_dir]
        self.documents: dict[str, etree._Element] = {}
        self.parser = etree.XMLParser(resolve_entities=False, no_network=True)

    def load(self, name: str) -> etree._Element:
        if name not in self.documents:
            path = next((f / name for f in self.folders if (f / name).exists()), self.folders[-1] / name)
            document = etree.fromstring(path.read_bytes(), self.parser, base_url=name)
            etree.strip_elements(document, f"{XS}annotation")
            for pattern in document.iter(f"{XS}pattern"):
                pattern.set("value", self.patches.get(pattern.attrib["value"], pattern.attrib["value"]))
            self.documents[name] = document
            for reference in document.iterchildren(f"{XS}include", f"{XS}import"):
                reference.set("schemaLocation", Path(reference.attrib["schemaLocation"]).name)
                self.load(reference.attrib["schemaLocation"])
        return self.documents[name]

    def validator(self, name: str) -> etree.XMLSchema:
        # From files: lxml's resolvers hang on a global, which another thread's parsing resets in mid-compilation.
        with TemporaryDirectory() as folder:
            for each, document in self.documents.items():
                Path(folder, each).write_bytes(etree.tostring(document))
            return etree.XMLSchema(file=str(Path(folder, name)))


@dataclass
class _Compiled:
    roots: Node  # its children are the global elements
    validator: etree.XMLSchema
    lock: threading.Lock


class Schema:
    """An entry file, relative to nfelib's folder or absolute. It is compiled on first use.

    `patches` replaces whole patterns, for schemas that are older than a rule.
    """

    def __init__(self, entry: str | Path, patches: Mapping[str, str] | None = None) -> None:
        self.entry = entry
        self.patches = patches or {}
        self._by_schema_dir: dict[Path | None, _Compiled] = {}

    def node(self, *path: str) -> Node:
        """A global element, or its descendant: node("NFe", "infNFe")."""
        node = self._compiled().roots.find(*path)
        if node is None:
            raise KeyError(path)
        return node

    def validate(self, root: etree._Element) -> None:
        """The last check, on the signed document. Raises LayoutError."""
        compiled = self._compiled()
        # The log belongs to the validator: without the lock a thread reads another account's errors.
        with compiled.lock:
            if compiled.validator.validate(root):
                return
            faults = [(entry.path, entry.message) for entry in compiled.validator.error_log]
        raise problems.LayoutError([self._problem(root, xpath, message) for xpath, message in faults])

    def _problem(self, root: etree._Element, xpath: str | None, message: str) -> problems.Problem:
        path: list[str | int] = []
        node: Node | None = self.node(local_name(root))
        for element in root.getroottree().xpath(f"{xpath}/ancestor-or-self::*")[1:] if xpath else ():
            path.append(local_name(element))
            node = node and node.find(local_name(element))
            if node and node.max_occurs > 1:
                path.append(sum(1 for _ in element.itersiblings(element.tag, preceding=True)))
        message = message.replace(str(root.tag).removesuffix(local_name(root)), "")
        return problems.Problem(tuple(path[1:]), "format", f"não segue o esquema oficial: {message}")

    def _compiled(self) -> _Compiled:
        schema_dir = _schema_dir
        if schema_dir not in self._by_schema_dir:
            with _compiling:
                if schema_dir not in self._by_schema_dir:
                    self._by_schema_dir[schema_dir] = self._compile(schema_dir)
        return self._by_schema_dir[schema_dir]

    def _compile(self, schema_dir: Path | None) -> _Compiled:
        entry = _nfelib() / self.entry
        files = _Files(entry, schema_dir, self.patches)
        main = files.load(entry.name)
        namespace = main.attrib["targetNamespace"]
        own = [doc for doc in files.documents.values() if doc.get("targetNamespace", namespace) == namespace]
        compiler = Compiler(own, namespace)
        roots = {name: compiler.node(declaration) for name, declaration in compiler.elements.items()}
        return _Compiled(Node("", "", children=roots), files.validator(entry.name), threading.Lock())
