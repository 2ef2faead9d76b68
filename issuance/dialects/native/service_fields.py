"""The native API's service invoice, field by field. Descriptions are for the API's users."""

from collections.abc import Iterator
from typing import Any

from issuance.dialects.errors import FieldError
from issuance.dialects.service_tables import Field, Fields, Group, flag, sum_contributions
from issuance.layouts.drafts import Tree
from issuance.layouts.money import ZERO
from issuance.layouts.nfse import codes
from issuance.layouts.nfse.defaults import DEFAULTS
from issuance.layouts.nfse.paths import DISCOUNTS, FEDERAL, IBS_CBS_CLASS, ISS, PIS_COFINS, PRICE, SERVICE
from issuance.layouts.places import find_municipality, municipality


def _money(path: str, about: str, **options: Any) -> Field:
    return Field(path, about, "exact", **options)


def _words(path: str, about: str, *words: str, **options: Any) -> Field:
    """Words for the codes 1, 2, 3 and so on."""
    return Field(path, about, words={word: str(code) for code, word in enumerate(words, 1)}, **options)


def _find_city(values: dict[str, Any], additions: Tree) -> Iterator[FieldError]:
    if "cidade" not in values:
        return
    stated = municipality(str(values.get("codigo_municipio")))
    state = values.get("uf") or (stated and stated.state)
    if not state:
        yield FieldError("uf", "required", "é obrigatório junto com a cidade")
    elif not (found := find_municipality(str(values["cidade"]), str(state))):
        if not stated:
            yield FieldError("cidade", "rule", "não é um município dessa UF; confira ou use codigo_municipio")
    elif stated and stated != found:
        yield FieldError("cidade", "conflict", f"não é a do codigo_municipio, que é de {stated.name}")
    elif "codigo_municipio" not in values:
        additions["endNac/cMun"] = found.code


def _choose_withholder(values: dict[str, Any], additions: Tree) -> Iterator[FieldError]:
    if "iss_retido_por" in values:
        additions[f"{ISS}/tpRetISSQN"] = values["iss_retido_por"]
        if values.get("iss_retido") == codes.NOT_WITHHELD:
            yield FieldError("iss_retido_por", "conflict", "não pode ser informado com iss_retido falso")


def _sum_contributions(values: dict[str, Any], additions: Tree) -> None:
    pis, cofins, csll = (values.get(tax, ZERO) for tax in ("pis", "cofins", "csll"))
    sum_contributions(additions, pis, cofins, csll)


_STREET = {
    "logradouro": Field("xLgr", "Rua, avenida etc.", required=True),
    "numero": Field("nro", "Número, ou S/N.", required=True),
    "complemento": Field("xCpl", "Complemento."),
    "bairro": Field("xBairro", "Bairro.", required=True),
}
_ABROAD = {
    "codigo_postal": Field("cEndPost", "Código postal.", required=True),
    "cidade": Field("xCidade", "Cidade.", required=True),
    "regiao": Field("xEstProvReg", "Estado, província ou região.", required=True),
}
_ADDRESS = Group(
    "end",
    {
        **_STREET,
        "cep": Field("endNac/CEP", "CEP."),
        "codigo_municipio": Field("endNac/cMun", "Código IBGE do município.", answers_for=("endNac",)),
        "cidade": Field("", "Nome do município; com a UF, dispensa o código."),
        "uf": Field("", "Sigla do estado."),
        "exterior": Group(
            "endExt",
            {"pais": Field("cPais", "Sigla ISO de duas letras.", required=True), **_ABROAD},
            "Em lugar de CEP e município.",
        ),
    },
    "Endereço.",
    finish=_find_city,
)
_SITE = Group(
    "end",
    {**_STREET, "cep": Field("CEP", "CEP."), "exterior": Group("endExt", _ABROAD, "Em lugar do CEP.")},
    "Endereço, em lugar do código.",
)
_IDENTITY = {
    "documento": Field("", "CPF ou CNPJ, com ou sem pontuação.", "tax_id", answers_for=("CNPJ", "CPF")),
    "nif": Field("NIF", "Identificação fiscal de estrangeiro."),
    "motivo_sem_nif": _words("cNaoNIF", "Para estrangeiro sem NIF.", "dispensado", "nao_exigido"),
    "nome": Field("xNome", "Nome ou razão social.", required=True),
}
_CONTACT: Fields = {
    "email": Field("email", "Um ou mais endereços, separados por vírgula."),
    "telefone": Field("fone", "Telefone com DDD."),
    "endereco": _ADDRESS,
}
_PERSON: Fields = {
    **_IDENTITY,
    "inscricao_municipal": Field("IM", "Inscrição municipal."),
    "caepf": Field("CAEPF", "Cadastro de atividade econômica da pessoa física."),
    **_CONTACT,
}
_PROPERTY: Fields = {
    "inscricao_imobiliaria": Field("inscImobFisc", "Inscrição imobiliária fiscal."),
    "cib": Field("cCIB", "Código no Cadastro Imobiliário Brasileiro."),
    "endereco": _SITE,
}

_SERVICE: Fields = {
    "descricao": Field(f"{SERVICE}/xDescServ", "O serviço prestado, em até 2.000 caracteres.", required=True),
    **{
        default.key: Field(
            default.path,
            f"{default.label}. {default.help}",
            "exact" if default.kind == "percentage" else "text",
        )
        for default in DEFAULTS
        if default.kind != "flag"
    },
    "codigo_interno": Field(f"{SERVICE}/cIntContrib", "Código do serviço no sistema do prestador."),
    "codigo_municipio_prestacao": Field("serv/locPrest/cLocPrestacao", "Em branco, o município da empresa."),
    "pais_prestacao": Field("serv/locPrest/cPaisPrestacao", "Sigla ISO, se prestado no exterior."),
    "tributacao_iss": _words(
        f"{ISS}/tribISSQN", "Em branco, tributável.", "tributavel", "imune", "exportacao", "nao_incidencia"
    ),
    "pais_resultado": Field(f"{ISS}/cPaisResult", "Sigla ISO, na exportação de serviço prestado no Brasil."),
    "tipo_imunidade": Field(f"{ISS}/tpImunidade", "Código oficial, de 1 a 5."),
    "iss_retido": flag(
        f"{ISS}/tpRetISSQN", "Se o ISS é retido na fonte.", yes=codes.BY_TAKER, no=codes.NOT_WITHHELD
    ),
    "iss_retido_por": Field(
        "",
        "Quem retém o ISS; em branco, o tomador.",
        words={"tomador": codes.BY_TAKER, "intermediario": codes.BY_INTERMEDIARY},
    ),
    "suspensao_iss": Group(
        f"{ISS}/exigSusp",
        {
            "tipo": _words("tpSusp", "Origem da suspensão.", "judicial", "administrativa", required=True),
            "processo": Field("nProcesso", "Número do processo, com 30 dígitos.", required=True),
        },
        "Exigibilidade suspensa.",
    ),
    "beneficio_municipal": Group(
        f"{ISS}/BM",
        {
            "numero": Field("nBM", "Identificador de 14 dígitos.", required=True),
            "valor_reducao": _money("vRedBCBM", "Redução da base de cálculo."),
            "percentual_reducao": _money("pRedBCBM", "Em lugar do valor."),
        },
        "Benefício concedido pelo município.",
    ),
    "informacoes_complementares": Field("serv/infoCompl/xInfComp", "Texto livre, até 2.000 caracteres."),
    "documento_tecnico": Field("serv/infoCompl/idDocTec", "ART, RRT ou DRT."),
    "documento_referencia": Field("serv/infoCompl/docRef", "Contrato ou outro documento."),
    "pedido": Field("serv/infoCompl/xPed", "Número do pedido de compra."),
    "itens_pedido": Field("serv/infoCompl/gItemPed/xItemPed", "Itens do pedido de compra.", "texts"),
}

_DEDUCTED_DOCUMENT: Fields = {
    "tipo": Field("tpDedRed", "Código oficial: 2 materiais, 7 serviços, 8 subempreitada etc.", required=True),
    "descricao": Field("xDescOutDed", "Para o tipo 99."),
    "data_emissao": Field("dtEmiDoc", "Data do documento.", "date", required=True),
    "valor_dedutivel": _money("vDedutivelRedutivel", "Quanto do documento é dedutível.", required=True),
    "valor_deduzido": _money("vDeducaoReducao", "Quanto é deduzido nesta nota.", required=True),
    "chave_nfse": Field("chNFSe", "Uma das seis formas de identificar o documento."),
    "chave_nfe": Field("chNFe", "Chave de NF-e."),
    "nfse_municipal": Group(
        "NFSeMun",
        {
            "codigo_municipio": Field("cMunNFSeMun", "Município emissor.", required=True),
            "numero": Field("nNFSeMun", "Número, com 15 dígitos.", required=True),
            "codigo_verificacao": Field("cVerifNFSeMun", "Código de verificação.", required=True),
        },
        "NFS-e de sistema municipal.",
    ),
    "nota_em_papel": Group(
        "NFNFS",
        {
            "numero": Field("nNFS", "Número, com 7 dígitos.", required=True),
            "modelo": Field("modNFS", "Modelo, com 15 dígitos.", required=True),
            "serie": Field("serieNFS", "Série.", required=True),
        },
        "Nota não eletrônica.",
    ),
    "numero_documento_fiscal": Field("nDocFisc", "Outro documento fiscal."),
    "numero_documento": Field("nDoc", "Documento não fiscal."),
    "fornecedor": Group("fornec", _PERSON, "Quem emitiu o documento."),
}
_REIMBURSEMENT: Fields = {
    "tipo": Field("tpReeRepRes", "Código oficial: 01 a 04, ou 99.", required=True),
    "descricao": Field("xTpReeRepRes", "Para o tipo 99."),
    "valor": _money("vlrReeRepRes", "Valor reembolsado ou repassado.", required=True),
    "data_emissao": Field("dtEmiDoc", "Data do documento.", "date", required=True),
    "competencia": Field("dtCompDoc", "Competência do documento.", "date", required=True),
    "documento_eletronico": Group(
        "dFeNacional",
        {
            "tipo": Field(
                "tipoChaveDFe",
                "Espécie.",
                words={"nfse": "1", "nfe": "2", "cte": "3", "outro": "9"},
                required=True,
            ),
            "descricao": Field("xTipoChaveDFe", "Para o tipo outro."),
            "chave": Field("chaveDFe", "Chave de acesso.", required=True),
        },
        "Uma das três formas de identificar o documento.",
    ),
    "documento_fiscal": Group(
        "docFiscalOutro",
        {
            "codigo_municipio": Field("cMunDocFiscal", "Município emissor.", required=True),
            "numero": Field("nDocFiscal", "Número.", required=True),
            "descricao": Field("xDocFiscal", "Descrição.", required=True),
        },
        "Documento fiscal fora do repositório nacional.",
    ),
    "outro_documento": Group(
        "docOutro",
        {
            "numero": Field("nDoc", "Número.", required=True),
            "descricao": Field("xDoc", "Descrição.", required=True),
        },
        "Documento não fiscal.",
    ),
    "fornecedor": Group("fornec", _IDENTITY, "Quem emitiu o documento."),
}
_CLASS = IBS_CBS_CLASS.removeprefix("IBSCBS/")
_IBS_CBS: Fields = {
    "consumo_pessoal": flag("indFinal", "Se é para uso ou consumo pessoal."),
    "tipo_operacao": Field("tpOper", "Código oficial, de 1 a 5, para governo e imóveis."),
    "ente_governamental": _words(
        "tpEnteGov", "Em compras do governo.", "uniao", "estado", "distrito_federal", "municipio"
    ),
    "notas_referenciadas": Field("gRefNFSe/refNFSe", "Chaves de NFS-e.", "texts"),
    "destinatario": Group("dest", {**_IDENTITY, **_CONTACT}, "Quem recebe o serviço, se não é o tomador."),
    "imovel": Group("imovel", _PROPERTY, "Em operações com imóveis, exceto obras."),
    "reembolsos": Group("valores/gReeRepRes/documentos", _REIMBURSEMENT, "Valores de terceiros.", many=True),
    "credito_presumido": Field(f"{_CLASS}/cCredPres", "Código do crédito presumido."),
    "tributacao_regular": Group(
        f"{_CLASS}/gTribRegular",
        {
            "cst": Field("CSTReg", "CST.", required=True),
            "classificacao": Field("cClassTribReg", "Classificação tributária.", required=True),
        },
        "A tributação que valeria sem a condição suspensiva.",
    ),
    "diferimento": Group(
        f"{_CLASS}/gDif",
        {
            "ibs_estadual": _money("pDifUF", "Percentual.", required=True),
            "ibs_municipal": _money("pDifMun", "Percentual.", required=True),
            "cbs": _money("pDifCBS", "Percentual.", required=True),
        },
        "Percentuais diferidos.",
    ),
}
_FOREIGN_TRADE = {
    "modo_prestacao": _words(
        "mdPrestacao",
        "Modo de prestação.",
        *("transfronteirico", "consumo_no_brasil", "presenca_no_exterior", "movimento_de_pessoas"),
        required=True,
    ),
    "moeda": Field("tpMoeda", "Código do Banco Central: 220 é o dólar dos EUA.", required=True),
    "valor_moeda": _money("vServMoeda", "Valor nessa moeda. O valor da nota fica em reais.", required=True),
    "vinculo": Field("vincPrest", "Código oficial do vínculo entre as partes; 0 é nenhum.", default="0"),
    "apoio_prestador": Field("mecAFComexP", "Código oficial do fomento usado; 01 é nenhum.", default="01"),
    "apoio_tomador": Field("mecAFComexT", "Código oficial do fomento usado; 01 é nenhum.", default="01"),
    "movimentacao_bens": _words(
        "movTempBens", "Movimentação temporária de bens.", "nao", "importacao", "exportacao", default="1"
    ),
    "declaracao_importacao": Field("nDI", "Número da declaração de importação."),
    "registro_exportacao": Field("nRE", "Número do registro de exportação."),
    "compartilhar_mdic": flag("mdic", "Se a nota vai à Secretaria de Comércio Exterior.", default="0"),
}

SERVICE_INVOICE = Group(
    "",
    {
        "empresa_id": Field("", "A empresa que emite.", required=True),
        "referencia": Field("", "Identificador da nota no seu sistema, único por empresa e ambiente."),
        "valor": _money(PRICE, "Valor do serviço, em reais.", required=True),
        "competencia": Field("dCompet", "Dia da prestação; em branco, o da emissão.", "date"),
        "data_emissao": Field("dhEmi", "Em branco, agora.", "timestamp"),
        "serie": Field("serie", "Série da DPS; em branco, a da empresa.", "integer"),
        "numero": Field(
            "nDPS", "Número da DPS; em branco, o próximo. O da NFS-e é dado pelo fisco.", "integer"
        ),
        "desconto_incondicionado": _money(f"{DISCOUNTS}/vDescIncond", "Reduz a base de cálculo."),
        "desconto_condicionado": _money(f"{DISCOUNTS}/vDescCond", "Não reduz a base de cálculo."),
        "tomador": Group("toma", _PERSON, "Quem contratou o serviço."),
        "intermediario": Group("interm", _PERSON, "Quem intermediou o serviço."),
        "prestador": Group(
            "prest",
            {
                "regime": _words(
                    "regTrib/opSimpNac",
                    "Se na competência era outro que o atual.",
                    "normal",
                    "mei",
                    "simples",
                ),
                "inscricao_municipal": Field("IM", "Em branco, a do cadastro."),
                "caepf": _PERSON["caepf"],
                "email": Field("email", "E-mail a constar na nota."),
                "telefone": _CONTACT["telefone"],
            },
            "Dados do prestador que diferem do cadastro da empresa.",
        ),
        "servico": Group(
            "", _SERVICE, "O que faltar vem dos padrões da empresa.", required=True, finish=_choose_withholder
        ),
        "retencoes": Group(
            FEDERAL,
            {
                "irrf": _money("vRetIRRF", "Imposto de renda retido."),
                "inss": _money("vRetCP", "Contribuição previdenciária retida."),
                "pis": _money("", "PIS retido."),
                "cofins": _money("", "COFINS retida."),
                "csll": _money("", "CSLL retida, sem somar PIS e COFINS.", answers_for=("vRetCSLL",)),
            },
            "Tributos federais retidos pelo tomador.",
            finish=_sum_contributions,
        ),
        "pis_cofins": Group(
            PIS_COFINS,
            {
                "aliquota_pis": _money("pAliqPis", "Percentual."),
                "aliquota_cofins": _money("pAliqCofins", "Percentual."),
                "base_calculo": _money("vBCPisCofins", "Em branco, o valor menos o desconto incondicionado."),
                "valor_pis": _money("vPis", "Em branco, é calculado."),
                "valor_cofins": _money("vCofins", "Em branco, é calculado."),
            },
            "PIS e COFINS devidos pelo próprio prestador.",
        ),
        "tributos_aproximados": Group(
            "valores/trib/totTrib/vTotTrib",
            {
                "federais": _money("vTotTribFed", "Valor.", required=True),
                "estaduais": _money("vTotTribEst", "Valor.", required=True),
                "municipais": _money("vTotTribMun", "Valor.", required=True),
            },
            "Em reais, em lugar dos percentuais de tributos.",
        ),
        "deducoes": Group(
            "valores/vDedRed",
            {
                "valor": _money("vDR", "Uma das três formas de deduzir."),
                "percentual": _money("pDR", "Percentual do valor do serviço."),
                "documentos": Group("documentos/docDedRed", _DEDUCTED_DOCUMENT, "Documentos.", many=True),
            },
            "Deduções da base de cálculo do ISS.",
        ),
        "comercio_exterior": Group("serv/comExt", _FOREIGN_TRADE, "Na exportação e com parte no exterior."),
        "obra": Group(
            "serv/obra", {"codigo": Field("cObra", "CNO ou CEI."), **_PROPERTY}, "Na construção civil."
        ),
        "evento": Group(
            "serv/atvEvento",
            {
                "nome": Field("xNome", "Nome do evento.", required=True),
                "inicio": Field("dtIni", "Primeiro dia.", "date", required=True),
                "fim": Field("dtFim", "Último dia.", "date", required=True),
                "codigo": Field("idAtvEvt", "Identificador dado pelo município."),
                "endereco": _SITE,
            },
            "Nos serviços do item 12.",
        ),
        "ibs_cbs": Group("IBSCBS", _IBS_CBS, "Detalhes do IBS e da CBS; a classificação fica em servico."),
        "substituicao": Group(
            "subst",
            {
                "chave": Field("chSubstda", "Chave da NFS-e que esta substitui e cancela.", required=True),
                "codigo_motivo": Field("cMotivo", "Código oficial: 01 a 05, ou 99 (outro).", default="99"),
                "motivo": Field("xMotivo", "De 15 a 255 caracteres; obrigatório com o código 99."),
            },
            "Para substituir uma nota autorizada.",
        ),
    },
)
