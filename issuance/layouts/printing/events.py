"""Correction letters, and receipts for other events and for voidings."""

from dataclasses import dataclass

from brazilfiscalreport.dacce import DaCCe
from brazilfiscalreport.utils import chunks, format_cep, format_cpf_cnpj, format_phone
from fpdf import FPDF, FontFace
from lxml import etree

from issuance.layouts.parsing import local_name, to_bytes
from issuance.layouts.printing import source
from issuance.layouts.printing.drawing import watermark
from issuance.layouts.printing.options import Options, PrintError
from issuance.layouts.printing.source import Element, find, moment, text

_MODELS = {"55": "NF-e", "57": "CT-e", "65": "NFC-e", "67": "CT-e OS"}
_REGISTERED = ("102", "134", "135", "136", "155", "563")
_DETAILS = {
    "nProt": "Protocolo do documento",
    "xJust": "Justificativa",
    "xMotivo": "Motivo",
    "xCorrecao": "Correção",
    "chNFeRef": "Nota substituta",
    "chSubstituta": "Nota substituta",
}
# The layout spells these without accents.
_TITLES = {
    "110110": "Carta de correção",
    "110112": "Cancelamento por substituição",
    "210200": "Confirmação da operação",
    "210210": "Ciência da operação",
    "210220": "Desconhecimento da operação",
    "210240": "Operação não realizada",
}


@dataclass(frozen=True)
class _Receipt:
    title: str
    rows: list[tuple[str, str]]
    production: bool
    registered: bool


def correction_letter(event_xml: bytes, note_xml: bytes | None, options: Options) -> bytes:
    event = source.read(event_xml)
    if find(event, "xCorrecao") is None:
        raise PrintError("Não foi possível imprimir: o XML não é uma carta de correção de NF-e.")
    emit = find(source.read(note_xml), "emit") if note_xml else None
    issuer = {
        "nome": text(emit, "xNome"),
        "end": ", ".join(filter(None, (text(emit, "xLgr"), text(emit, "nro"), text(emit, "xCpl")))),
        "bairro": text(emit, "xBairro"),
        "cep": text(emit, "CEP") and format_cep(text(emit, "CEP")),
        "cidade": text(emit, "xMun"),
        "uf": text(emit, "UF"),
        "fone": format_phone(text(emit, "fone")),
        "ie": text(emit, "IE"),
    }
    return bytes(_Letter(to_bytes(event), issuer, source.logo(options)).output())


class _Letter(DaCCe):
    def _draw_watermark(self, watermark_text: str) -> None:
        watermark(self, [watermark_text])


def receipt(event_xml: bytes, note_xml: bytes | None, options: Options) -> bytes:
    root = source.read(event_xml)
    if (request := find(root, "infPedReg")) is not None:
        contents = _nfse_event(root, request)
    elif find(root, "infInut") is not None:
        contents = _voiding(root)
    elif find(root, "detEvento") is not None:
        contents = _sefaz_event(root)
    else:
        raise PrintError("Não foi possível imprimir: o XML não é um evento completo nem uma inutilização.")
    note = source.read(note_xml) if note_xml else None
    return _draw(contents, text(note, "emit", "xNome"), source.logo(options))


def _sefaz_event(root: Element) -> _Receipt:
    request = find(root, "infEvento")
    key = text(request, "chNFe") or text(request, "chCTe")
    reply = next(root.iter("{*}retEvento", "{*}retEventoCTe"), None)
    rows = [
        ("Documento", f"{_MODELS[key[20:22]]} nº {int(key[25:34])}, série {int(key[22:25])}"),
        ("Chave de acesso", " ".join(chunks(key, 4))),
        ("Autor do evento", format_cpf_cnpj(text(request, "CNPJ") or text(request, "CPF"))),
        ("Evento", f"{text(request, 'tpEvento')}, sequência {text(request, 'nSeqEvento')}"),
        ("Data do evento", moment(text(request, "dhEvento"))),
        *_details(find(request, "detEvento")),
    ]
    title = _TITLES.get(text(request, "tpEvento")) or text(request, "descEvento")
    return _sefaz_receipt(title, rows, request, reply)


def _voiding(root: Element) -> _Receipt:
    request = find(root, "infInut")
    first, last = text(request, "nNFIni"), text(request, "nNFFin")
    rows = [
        ("Emitente", format_cpf_cnpj(text(request, "CNPJ"))),
        ("Documento", f"{_MODELS[text(request, 'mod')]}, série {text(request, 'serie')}"),
        ("Numeração", first if first == last else f"{first} a {last}"),
        ("Ano", f"20{text(request, 'ano'):0>2}"),
        ("Justificativa", text(request, "xJust")),
    ]
    return _sefaz_receipt("Inutilização de numeração", rows, request, next(root.iter("{*}retInutNFe"), None))


def _sefaz_receipt(
    title: str, rows: list[tuple[str, str]], request: Element | None, reply: Element | None
) -> _Receipt:
    code = text(reply, "cStat")
    outcome = [
        ("Resposta da SEFAZ", code and f"{code} - {text(reply, 'xMotivo')}"),
        ("Protocolo", text(reply, "nProt")),
        ("Data da resposta", moment(text(reply, "dhRegEvento") or text(reply, "dhRecbto"))),
    ]
    return _Receipt(title, rows + outcome, text(request, "tpAmb") == "1", code in _REGISTERED)


def _nfse_event(root: Element, request: Element) -> _Receipt:
    key = text(request, "chNFSe")
    rows = [
        ("Documento", f"NFS-e nº {int(key[23:36])}"),
        ("Chave de acesso", key),
        ("Autor do evento", format_cpf_cnpj(text(request, "CNPJAutor") or text(request, "CPFAutor"))),
        ("Data do evento", moment(text(request, "dhEvento"))),
        *_details(request),
        ("Data do registro", moment(text(root, "dhProc"))),
    ]
    return _Receipt(text(request, "xDesc"), rows, text(request, "tpAmb") == "1", bool(text(root, "dhProc")))


def _details(group: Element | None) -> list[tuple[str, str]]:
    fields = [] if group is None else group.iter(etree.Element)
    return [(_DETAILS[local_name(field)], text(field)) for field in fields if local_name(field) in _DETAILS]


def _draw(contents: _Receipt, issuer: str, logo: bytes | None) -> bytes:
    pdf = FPDF(format="A4")
    pdf.set_margins(20, 20)
    pdf.set_title(contents.title)
    pdf.add_page()
    marks = [] if contents.registered else ["SEM REGISTRO"]
    marks += [] if contents.production else [source.HOMOLOGATION]
    watermark(pdf, marks and [*marks, source.NO_VALUE])
    if logo:
        pdf.image(logo, x=pdf.w - pdf.r_margin - 30, y=14, w=30, h=20, keep_aspect_ratio=True)
    pdf.set_font("Helvetica", "B", 16)
    pdf.multi_cell(pdf.epw - 35, 8, contents.title, align="L", new_x="LMARGIN", new_y="NEXT")
    pdf.set_y(max(pdf.y + 4, 38))
    pdf.set_font("Helvetica", "", 10)
    pdf.set_draw_color(170)
    rows = [("Emitente do documento", issuer), *contents.rows]
    with pdf.table(
        col_widths=(45, 125),
        first_row_as_headings=False,
        borders_layout="HORIZONTAL_LINES",
        line_height=5,
        padding=(2, 1),
        text_align="LEFT",
        v_align="TOP",
    ) as table:
        for label, value in rows:
            if value:
                row = table.row()
                row.cell(label, style=FontFace(emphasis="BOLD"))
                row.cell(value)
    pdf.ln(6)
    pdf.set_font("Helvetica", "I", 8)
    pdf.cell(text="Comprovante apenas informativo. O documento fiscal é o arquivo XML.")
    return bytes(pdf.output())
