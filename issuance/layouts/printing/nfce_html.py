"""The till receipt as a web page. It is built as a tree, so whatever a note says stays text."""

import base64
from typing import Any

import qrcode
from brazilfiscalreport.danfce.danfce_conf import NO_ICMS_CREDIT_NOTICE, TITLE, UNREPORTED_TAX
from lxml import etree
from lxml.builder import E

from issuance.layouts.printing import nfce, source
from issuance.layouts.printing.options import Options
from issuance.layouts.printing.source import Element, Note

_STYLE = """
@page { margin: 0 }
body { box-sizing: border-box; margin: 0 auto; background: #fff; color: #000; text-align: center;
       font: 8pt/1.35 Helvetica, Arial, sans-serif; overflow-wrap: anywhere }
section { padding: 1.5mm 0; border-bottom: 1px dashed #000 }
section:last-child { border: 0 }
p { margin: 0 }
table { width: 100%; border-collapse: collapse }
td, th { padding: 0; text-align: left; vertical-align: top }
td + td, th + th { padding-left: 2mm; text-align: right; white-space: nowrap }
img { max-width: 50%; max-height: 14mm }
svg { width: 70%; min-width: 25mm; max-width: 50mm }
.L { text-align: left } .R { text-align: right }
"""


def page(note: Note, options: Options) -> str:
    data, logo = nfce.contents(note, options)
    issuer, footer, consumer = data["issuer"], data["footer"], data["consumer"]
    notices = [_bold(notice) for notice in data["notices"]]
    sections = [
        [
            *(
                [E.img(src=f"data:image/png;base64,{base64.b64encode(logo).decode()}", alt="")]
                if logo
                else []
            ),
            *map(_bold, _present(issuer["fant"], issuer["name"])),
            *_lines(f"{issuer['id']} IE: {issuer['ie']}", issuer["address"], issuer["neighborhood"]),
        ],
        [_bold(TITLE), E.p(NO_ICMS_CREDIT_NOTICE), *notices],
        [] if options.summary else [_items(data["items"])],
        [_totals(data)],
        [_bold("Consulte pela chave de acesso em"), *_lines(footer["url"], footer["key"])],
        [_bold("CONSUMIDOR"), *_lines(*consumer.values())]
        if consumer["credentials"]
        else [_bold("CONSUMIDOR NÃO IDENTIFICADO")],
        [
            _bold(data["identification_info"]),
            *([E.p(f"Protocolo de autorização: {note.protocol}")] if note.protocol else []),
            *([_bold(source.CONTINGENCY)] if note.contingency else []),
            *([_qr_code(footer["qr_code"])] if footer["qr_code"] else []),
        ],
        _lines(data["additional_info"]),
        [E.p(message, {"class": alignment}) for message, alignment in source.footer_parts(options)],
    ]
    left, top, right, bottom = options.margins
    paper = f"body {{ max-width: {options.width}mm; padding: {top}mm {right}mm {bottom}mm {left}mm }}"
    html = E.html(
        E.head(
            E.meta(charset="utf-8"),
            E.meta(name="viewport", content="width=device-width, initial-scale=1"),
            E.title(f"NFC-e {source.text(note.root, 'ide', 'nNF')} - {issuer['name']}"),
            E.style(_STYLE + paper),
        ),
        E.body(*(E.section(*section) for section in sections if section)),
        lang="pt-BR",
    )
    return etree.tostring(html, method="html", encoding="unicode", doctype="<!DOCTYPE html>")


def _present(*texts: str) -> list[str]:
    return [text for text in texts if text not in ("", "-")]


def _lines(*texts: str) -> list[Element]:
    return [E.p(text) for text in _present(*texts)]


def _bold(text: str) -> Element:
    return E.p(E.b(text))


def _row(label: str, value: str, cell: str = "td") -> Element:
    return E.tr(E(cell, label), E(cell, value))


def _items(items: list[dict[str, str]]) -> Element:
    table = E.table(_row("Código, descrição, quantidade x valor unitário", "Total R$", "th"))
    for item in items:
        table.append(E.tr(E.td(f"{item['code']} {item['description']}", colspan="2")))
        table.append(_row(f"{item['quantity']} {item['unit']} x {item['unit_value']}", item["total_value"]))
    return table


def _totals(data: dict[str, Any]) -> Element:
    totals = data["totals"]
    amounts = {
        "Qtd. total de itens": totals["item_quantity"],
        "Valor total R$": totals["products"],
        "Desconto R$": totals["discount"],
        "Acréscimo R$": totals["increase"],
    }
    table = E.table(
        *(_row(label, amount) for label, amount in amounts.items() if amount),
        _row("Valor a pagar R$", totals["payable"], "th"),
        _row("Forma de pagamento", "Valor pago R$", "th"),
        *(_row(payment["type"], payment["value"]) for payment in data["payments"]),
        _row("Troco R$", data["change"]),
    )
    if totals["taxes"] != UNREPORTED_TAX:
        table.append(_row("Tributos totais (Lei Federal 12.741/2012) R$", totals["taxes"]))
    return table


def _qr_code(content: str) -> Element:
    code = qrcode.QRCode(error_correction=qrcode.ERROR_CORRECT_M)
    code.add_data(content)
    matrix = code.get_matrix()
    squares = (f"M{x} {y}h1v1h-1z" for y, row in enumerate(matrix) for x, dark in enumerate(row) if dark)
    return E.svg(
        E.path(d="".join(squares)),
        {"role": "img", "aria-label": "QR Code da NFC-e", "shape-rendering": "crispEdges"},
        viewBox=f"0 0 {len(matrix)} {len(matrix)}",
    )
