"""Compiles the .po files beside this script into the catalogue that ships. Needs no gettext."""

import io
import sys
from pathlib import Path

from babel.messages import Catalog, extract, mofile, pofile
from django.utils.translation.template import templatize

HERE = Path(__file__).resolve().parent
CHECKOUT = HERE.parent
COMPILED = CHECKOUT / "fiscal_project/locale/pt_BR/LC_MESSAGES/django.mo"
MARKED_IN = ("accounts", "dfe_sync", "fiscal_project", "issuance", "templates")
KEYWORDS = {
    **extract.DEFAULT_KEYWORDS,
    "gettext_lazy": None,
    "ngettext_lazy": (1, 2),
    "pgettext_lazy": ((1, "c"), 2),
}


def translated():
    merged = Catalog("pt_BR", fuzzy=False)
    for path in sorted(HERE.glob("*.po")):
        with path.open("rb") as file:
            for message in pofile.read_po(file, "pt_BR", abort_invalid=True):
                if message.id:
                    merged.add(message.id, message.string, context=message.context)
    return merged


def marked():
    """(context, text) of everything that the source marks for translation."""
    for path in sorted(path for folder in MARKED_IN for path in (CHECKOUT / folder).rglob("*")):
        if path.suffix == ".py":
            source = path.read_text()
        elif path.suffix in (".html", ".txt"):
            source = "\n".join(line.strip() for line in templatize(path.read_text()).splitlines())
        else:
            continue
        if "gettext" in source:
            for _, text, _, context in extract.extract("python", io.BytesIO(source.encode()), KEYWORDS):
                yield context, text


def missing():
    known = translated()
    return list(
        dict.fromkeys((c, text) for c, text in marked() if not getattr(known.get(text, c), "string", ""))
    )


def compiled():
    output = io.BytesIO()
    mofile.write_mo(output, translated())
    return output.getvalue()


def entries(compiled_catalogue):
    return {
        (each.context, each.id): each.string
        for each in mofile.read_mo(io.BytesIO(compiled_catalogue))
        if each.id
    }


if __name__ == "__main__":
    if not COMPILED.exists() or entries(COMPILED.read_bytes()) != entries(compiled()):
        COMPILED.write_bytes(compiled())
    untranslated = Catalog("pt_BR")
    for context, text in missing():
        untranslated.add(text, context=context)
    pofile.write_po(sys.stdout.buffer, untranslated, width=None, omit_header=True)
