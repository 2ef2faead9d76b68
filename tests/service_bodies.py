"""Valid service invoices in each dialect. They rely on the company's service defaults for the rest."""

from copy import deepcopy

ADDRESS = {
    "logradouro": "Rua das Flores",
    "numero": "10",
    "bairro": "Centro",
    "codigo_municipio": "4106902",
    "cep": "80010-000",
}
TAKER = {"documento": "11.444.777/0001-61", "nome": "Cliente Ltda", "endereco": ADDRESS}
SERVICE = {"descricao": "Suporte técnico"}
NBS = {"codigo_nbs": "115013000"}
IBS_CBS = {"indicador_operacao": "100301", "cst_ibs_cbs": "000", "classificacao_ibs_cbs": "000001", **NBS}
SITE = {"logradouro": "Rua das Flores", "numero": "20", "bairro": "Centro", "cep": "80010000"}

# Changes to the shortest native body: native(**VARIANTS["export"]).
VARIANTS = {
    "withheld": {"tomador": TAKER, "servico": {**SERVICE, "iss_retido": True, "aliquota_iss": "2.01"}},
    "federal": {
        "tomador": TAKER,
        "servico": {**SERVICE, "cst_pis_cofins": "01"},
        "retencoes": {"irrf": "15.00", "pis": "6.50", "cofins": 30, "csll": 10, "inss": 110},
        "pis_cofins": {"aliquota_pis": "0.65", "aliquota_cofins": 3},
    },
    "export": {
        "tomador": {
            "nif": "123456789",
            "nome": "Example Inc",
            "endereco": {
                "logradouro": "Main St",
                "numero": "1",
                "bairro": "Midtown",
                "exterior": {"pais": "US", "codigo_postal": "10001", "cidade": "New York", "regiao": "NY"},
            },
        },
        "servico": {**SERVICE, **NBS, "tributacao_iss": "exportacao", "pais_resultado": "US"},
        "comercio_exterior": {"modo_prestacao": "transfronteirico", "moeda": "220", "valor_moeda": 200},
    },
    "ibs_cbs": {"tomador": TAKER, "servico": {**SERVICE, **IBS_CBS}},
    "recipient": {
        "tomador": TAKER,
        "intermediario": {"documento": "12ABC34501DE35", "nome": "Plataforma"},
        "servico": {**SERVICE, **IBS_CBS, "codigo_interno": "S1", "informacoes_complementares": "Pedido 7"},
        "ibs_cbs": {"destinatario": {"documento": "11144477735", "nome": "Pessoa", "endereco": ADDRESS}},
    },
    "deductions": {"desconto_incondicionado": 50, "desconto_condicionado": 10, "deducoes": {"valor": 100}},
    "construction": {
        "servico": {**SERVICE, "codigo_tributacao_nacional": "070201"},
        "obra": {"endereco": SITE},
        "deducoes": {
            "documentos": [
                {
                    "tipo": 2,
                    "nfse_municipal": {
                        "codigo_municipio": "4106902",
                        "numero": 12,
                        "codigo_verificacao": "AB1",
                    },
                    "data_emissao": "2026-01-05",
                    "valor_dedutivel": 300,
                    "valor_deduzido": 100,
                    "fornecedor": TAKER,
                }
            ]
        },
    },
    "event": {
        "servico": {**SERVICE, "codigo_tributacao_nacional": "120701"},
        "evento": {"nome": "Festival", "inicio": "2026-12-01", "fim": "2026-12-02", "endereco": SITE},
    },
}


def native(**changes):
    """Without empresa_id and referencia."""
    taker = {"documento": "11144477735", "nome": "Pessoa Exemplo"}
    return deepcopy({"valor": "1000.00", "tomador": taker, "servico": SERVICE, **changes})


def focus_national(cnpj, **changes):
    return {
        "cnpj_prestador": cnpj,
        "cpf_tomador": "11144477735",
        "razao_social_tomador": "Pessoa Exemplo",
        "codigo_tributacao_nacional_iss": "010701",
        "descricao_servico": "Suporte técnico",
        "valor_servico": 1000,
        "tributacao_iss": 1,
        "tipo_retencao_iss": 1,
        **changes,
    }


def focus_municipal(cnpj, service=None, **changes):
    return {
        "prestador": {"cnpj": cnpj},
        "tomador": {"cnpj": "11444777000161", "razao_social": "Cliente Ltda", "endereco": dict(ADDRESS)},
        "servico": {
            "valor_servicos": 1000,
            "iss_retido": False,
            "item_lista_servico": "1.07",
            "discriminacao": "Suporte técnico",
            **(service or {}),
        },
        **changes,
    }


def acbr(cnpj, **changes):
    """`changes` go into infDPS."""
    return {
        "provedor": "nacional",
        "ambiente": "homologacao",
        "infDPS": {
            "prest": {"CNPJ": cnpj},
            "toma": {"CPF": "11144477735", "xNome": "Pessoa Exemplo"},
            "serv": {"cServ": {"cTribNac": "010701", "xDescServ": "Suporte técnico"}},
            "valores": {
                "vServPrest": {"vServ": 1000},
                "trib": {"tribMun": {"tribISSQN": 1}, "totTrib": {"indTotTrib": 0}},
            },
            **changes,
        },
    }
