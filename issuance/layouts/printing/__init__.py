"""Pages for people, made from stored XML. Every failure is a `PrintError`.

A note with neither signature nor protocol prints as a preview. The modules that draw are imported on
first use, because brazilfiscalreport is slow to load and most processes never print.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from issuance.layouts.parsing import MalformedXml
from issuance.layouts.printing.options import Options, PrintError
lazy from issuance.layouts.printing import cte, events, nfce, nfce_html, nfe, nfse, source

__all__ = [
    "Options",
    "PrintError",
    "correction_letter",
    "dacte",
    "danfe",
    "danfse",
    "event_receipt",
    "receipt_html",
    "receipt_pdf",
]

_DEFAULTS = Options()


@contextmanager
def _as_print_error() -> Iterator[None]:
    try:
        yield
    except PrintError:
        raise
    except MalformedXml as error:
        raise PrintError(f"Não foi possível imprimir. {error}.") from error
    except Exception as error:  # the library fails in many ways on an incomplete document
        raise PrintError("Não foi possível imprimir: o XML está incompleto ou fora do leiaute.") from error


@_as_print_error()
def danfe(xml: bytes, options: Options = _DEFAULTS) -> bytes:
    """From nfeProc or NFe. An NFC-e has no A4 form, so it comes out as its receipt."""
    note = source.Note.read(xml, "infNFe", options)
    return nfce.pdf(note, options) if note.model == "65" else nfe.pdf(note, options)


@_as_print_error()
def receipt_pdf(xml: bytes, options: Options = _DEFAULTS) -> bytes:
    """The NFC-e's till receipt."""
    return nfce.pdf(source.Note.read(xml, "infNFe", options), options)


@_as_print_error()
def receipt_html(xml: bytes, options: Options = _DEFAULTS) -> str:
    """The same receipt as a page that loads nothing else."""
    return nfce_html.page(source.Note.read(xml, "infNFe", options), options)


@_as_print_error()
def correction_letter(event_xml: bytes, note_xml: bytes | None, options: Options = _DEFAULTS) -> bytes:
    """From procEventoNFe. The note supplies the issuer's name and address."""
    return events.correction_letter(event_xml, note_xml, options)


@_as_print_error()
def event_receipt(event_xml: bytes, note_xml: bytes | None = None, options: Options = _DEFAULTS) -> bytes:
    """One page for a cancellation or any other event (NF-e, CT-e, NFS-e), or for a voiding (procInutNFe)."""
    return events.receipt(event_xml, note_xml, options)


@_as_print_error()
def danfse(xml: bytes, options: Options = _DEFAULTS) -> bytes:
    """From the NFSe that the national system returned, in either layout."""
    return nfse.pdf(xml, options)


@_as_print_error()
def dacte(xml: bytes, options: Options = _DEFAULTS) -> bytes:
    """From cteProc or CTe, model 57."""
    return cte.pdf(source.Note.read(xml, "infCte", options), options)
