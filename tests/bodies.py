"""Valid request bodies, dated now. Each item is 2 x 10.50, and every value is plain JSON."""

from datetime import UTC, datetime

BUYER_CPF = "11144477735"
# State: its code, then its capital's code, name and a postal code.
CAPITALS = {
    "AM": (13, "1302603", "Manaus", "69005010"),
    "BA": (29, "2927408", "Salvador", "40020000"),
    "MG": (31, "3106200", "Belo Horizonte", "30110002"),
    "PR": (41, "4106902", "Curitiba", "80010000"),
    "RJ": (33, "3304557", "Rio de Janeiro", "20010000"),
    "RS": (43, "4314902", "Porto Alegre", "90010000"),
    "SC": (42, "4205407", "Florianópolis", "88010000"),
    "SP": (35, "3550308", "São Paulo", "01001000"),
}
SIMPLES = (1, 4)


def _now():
    return datetime.now(UTC).isoformat(timespec="seconds")


def _times(cents, items):
    return cents * items / 100


def focus_item(position=1, regime=1, **overrides):
    taxed = {
        "icms_situacao_tributaria": "00",
        "icms_modalidade_base_calculo": 3,
        "icms_base_calculo": "21.00",
        "icms_aliquota": "18",
    }
    return {
        "numero_item": position,
        "codigo_produto": f"P{position}",
        "descricao": "Caderno",
        "codigo_ncm": "48202000",
        "cfop": "5102",
        "unidade_comercial": "UN",
        "quantidade_comercial": 2,
        "valor_unitario_comercial": "10.50",
        "icms_origem": 0,
        **({"icms_situacao_tributaria": "102"} if regime in SIMPLES else taxed),
        "pis_situacao_tributaria": "07",
        "cofins_situacao_tributaria": "07",
        **overrides,
    }


def focus_note(cnpj, *, kind="nfe", state="SP", regime=1, items=1, **overrides):
    """`items` is a count, or the list itself."""
    _, _, city, postal_code = CAPITALS[state]
    entries = [focus_item(n, regime) for n in range(1, items + 1)] if isinstance(items, int) else items
    body = {
        "cnpj_emitente": cnpj,
        "natureza_operacao": "Venda de mercadoria",
        "data_emissao": _now(),
        "presenca_comprador": 1,
        "modalidade_frete": 9,
        "local_destino": 1,
        "items": entries,
        "formas_pagamento": [{"forma_pagamento": "01", "valor_pagamento": f"{21 * len(entries)}.00"}],
    }
    if kind == "nfe":
        body |= {
            "tipo_documento": 1,
            "finalidade_emissao": 1,
            "cpf_destinatario": BUYER_CPF,
            "nome_destinatario": "Cliente de Teste",
            "logradouro_destinatario": "Rua das Flores",
            "numero_destinatario": "10",
            "bairro_destinatario": "Centro",
            "municipio_destinatario": city,
            "uf_destinatario": state,
            "cep_destinatario": postal_code,
        }
    return body | overrides


def acbr_item(position=1, regime=1):
    taxed = {"ICMS00": {"orig": 0, "CST": "00", "modBC": 3, "vBC": 21, "pICMS": 18, "vICMS": 3.78}}
    return {
        "nItem": position,
        "prod": {
            "cProd": f"P{position}",
            "cEAN": "SEM GTIN",
            "xProd": "Caderno",
            "NCM": "48202000",
            "CFOP": "5102",
            "uCom": "UN",
            "qCom": 2,
            "vUnCom": 10.5,
            "vProd": 21,
            "cEANTrib": "SEM GTIN",
            "uTrib": "UN",
            "qTrib": 2,
            "vUnTrib": 10.5,
            "indTot": 1,
        },
        "imposto": {
            "ICMS": {"ICMSSN102": {"orig": 0, "CSOSN": "102"}} if regime in SIMPLES else taxed,
            "PIS": {"PISNT": {"CST": "07"}},
            "COFINS": {"COFINSNT": {"CST": "07"}},
        },
    }


def acbr_note(cnpj, number, *, kind="nfe", state="SP", regime=1, items=1, reference=None, series=1):
    state_code, city_code, city, postal_code = CAPITALS[state]
    zeros = "vBC vICMS vICMSDeson vFCP vBCST vST vFCPST vFCPSTRet vFrete vSeg vDesc vII vIPI vIPIDevol"
    totals = dict.fromkeys(f"{zeros} vPIS vCOFINS vOutro".split(), 0) | {
        "vProd": 21 * items,
        "vNF": 21 * items,
    }
    if regime not in SIMPLES:
        totals |= {"vBC": 21 * items, "vICMS": _times(378, items)}
    content = {
        "versao": "4.00",
        "ide": {
            "cUF": state_code,
            "natOp": "Venda de mercadoria",
            "mod": 55 if kind == "nfe" else 65,
            "serie": series,
            "nNF": number,
            "dhEmi": _now(),
            "tpNF": 1,
            "idDest": 1,
            "cMunFG": city_code,
            "tpImp": 1 if kind == "nfe" else 4,
            "tpEmis": 1,
            "finNFe": 1,
            "indFinal": 1,
            "indPres": 1,
            "procEmi": 0,
            "verProc": "testes 1.0",
        },
        "emit": {"CNPJ": cnpj},
        "det": [acbr_item(position, regime) for position in range(1, items + 1)],
        "total": {"ICMSTot": totals},
        "transp": {"modFrete": 9},
        "pag": {"detPag": [{"tPag": "01", "vPag": 21 * items}]},
    }
    if kind == "nfe":
        address = {"xLgr": "Rua das Flores", "nro": "10", "xBairro": "Centro"}
        content["dest"] = {
            "CPF": BUYER_CPF,
            "xNome": "Cliente de Teste",
            "enderDest": address | {"cMun": city_code, "xMun": city, "UF": state, "CEP": postal_code},
            "indIEDest": 9,
        }
    body = {"ambiente": "homologacao", "infNFe": content}
    return body if reference is None else body | {"referencia": reference}
