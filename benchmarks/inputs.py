"""Notes that vary with the seed."""

import json
from decimal import Decimal

from tests.bodies import acbr_note, focus_item, focus_note
from tests.service_bodies import native

WORDS = ["Caderno", "Lápis", "Régua", "Papel", "azul", "pautado", "reciclado", "A4", "caixa", "& cia", "nº 2"]


def _goods(rng, count):
    for _ in range(count):
        quantity, price = rng.randint(1, 9), Decimal(rng.randint(100, 9_000)) / 100
        yield " ".join(rng.sample(WORDS, 3)), quantity, price


def focus_body(rng, company, kind="nfe", items=5, **overrides):
    goods = list(_goods(rng, items))
    entries = [
        focus_item(n, descricao=name, quantidade_comercial=quantity, valor_unitario_comercial=str(price))
        for n, (name, quantity, price) in enumerate(goods, 1)
    ]
    paid = [{"forma_pagamento": "01", "valor_pagamento": str(sum(q * price for _, q, price in goods))}]
    body = focus_note(
        company["cnpj"], kind=kind, state=company["uf"], items=entries, formas_pagamento=paid, **overrides
    )
    return json.dumps(body).encode()


def acbr_body(rng, company, number, kind="nfe", items=5, series=2):
    reference = f"{kind}-{series}-{number}"
    body = acbr_note(
        company["cnpj"],
        number,
        kind=kind,
        state=company["uf"],
        items=items,
        series=series,
        reference=reference,
    )
    note, total = body["infNFe"], 0
    for item, (name, quantity, price) in zip(note["det"], _goods(rng, items), strict=True):
        item["prod"].update(
            xProd=name, qCom=quantity, qTrib=quantity, vUnCom=price, vUnTrib=price, vProd=quantity * price
        )
        total += quantity * price
    note["total"]["ICMSTot"].update(vProd=total, vNF=total)
    note["pag"]["detPag"][0]["vPag"] = total
    return json.dumps(body, default=float).encode()


def native_body(rng, company, number):
    description, _, price = next(_goods(rng, 1))
    named = {"empresa_id": company["id"], "referencia": f"nfse-{number}"}
    return json.dumps(native(**named, valor=str(price), servico={"descricao": description})).encode()
