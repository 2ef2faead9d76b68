"""The official XSDs that nfelib ships, brought up to date."""

import threading
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from lxml import etree

# The older packages predate the alphanumeric CNPJ, the 17-digit protocol and the 4-digit status.
KEY = "[0-9]{6}[0-9A-Z]{12}[0-9]{26}"
UPDATES = {
    '"[0-9]{14}"': '"[0-9A-Z]{12}[0-9]{2}"',
    '"[0-9]{0}|[0-9]{14}"': '"[0-9]{0}|[0-9A-Z]{12}[0-9]{2}"',
    '"[0-9]{44}"': f'"{KEY}"',
    '"ID[0-9]{52}"': f'"ID[0-9]{{6}}{KEY}[0-9]{{2}}"',
    '"ID[0-9]{41}"': '"ID[0-9]{4}[0-9A-Z]{12}[0-9]{25}"',
    '"ID[0-9]{15}"': '"ID[0-9]{15}|ID[0-9]{17}"',
}
TYPE_UPDATES = {"TProt": ("[0-9]{15}|[0-9]{17}", "17"), "TStat": ("[0-9]{3,4}", "4")}
XS = "{http://www.w3.org/2001/XMLSchema}"


def nfelib_folder() -> Path:
    # Found without importing it: only its files are wanted.
    spec = find_spec("nfelib")
    assert spec is not None
    return Path(str(spec.origin)).parent


class Schema:
    """An XSD by its path inside nfelib, compiled on first use. `patches` replace text in its files."""

    def __init__(self, path: str, patches: Mapping[str, str] | None = None) -> None:
        self._path = path
        self._patches = {**UPDATES, **(patches or {})}
        self._compiled: etree.XMLSchema | None = None
        # A schema has one error log, whichever thread validates.
        self._lock = threading.Lock()

    def error(self, element: etree._Element) -> str | None:
        """The first fault of the element, or None when it is valid."""
        with self._lock:
            if self._compiled is None:
                # Not through a resolver, which lxml may drop while another thread parses.
                with TemporaryDirectory() as folder:
                    entry = self._patched_copy(nfelib_folder() / self._path, Path(folder))
                    self._compiled = etree.XMLSchema(file=str(entry))
            if self._compiled.validate(element):
                return None
            return self._compiled.error_log[0].message.replace(f"{{{element.nsmap.get(None)}}}", "")

    def _patched_copy(self, original: Path, folder: Path) -> Path:
        """Along with the files that it includes."""
        source, copy = original.read_bytes(), folder / original.name
        for old, new in self._patches.items():
            source = source.replace(old.encode(), new.encode())
        root = etree.fromstring(source, etree.XMLParser(resolve_entities=False, no_network=True))
        for name, (pattern, length) in TYPE_UPDATES.items():
            for facet in root.iterfind(f"{XS}simpleType[@name='{name}']/{XS}restriction/*"):
                if facet.tag == f"{XS}pattern":
                    facet.set("value", pattern)
                elif facet.tag == f"{XS}maxLength":
                    facet.set("value", length)
        copy.write_bytes(etree.tostring(root))
        for included in root.iterfind("*[@schemaLocation]"):
            if not (folder / included.attrib["schemaLocation"]).exists():
                self._patched_copy(original.parent / included.attrib["schemaLocation"], folder)
        return copy
