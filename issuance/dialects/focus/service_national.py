"""Focus NFe's field names for /v2/nfsen, and the tag of infDPS (layout A) that each one fills."""

from issuance.dialects.focus.notes.table import Field, Scope
from issuance.layouts.nfse import paths


def _under(group: str, tags: dict[str, str], suffix: str = "") -> Scope:
    return {
        name + suffix: Field(name + suffix, [tuple(filter(None, f"{group}/{tag}".split("/")))])
        for name, tag in tags.items()
    }


def _list(name: str, path: str, entries: Scope) -> Scope:
    return {name: Field(name, [tuple(path.split("/"))], entries)}


_IDENTITY = {
    "cnpj": "CNPJ",
    "cpf": "CPF",
    "nif": "NIF",
    "motivo_ausencia_nif": "cNaoNIF",
    "razao_social": "xNome",
}
_STREET = {
    "logradouro": "end/xLgr",
    "numero": "end/nro",
    "complemento": "end/xCpl",
    "bairro": "end/xBairro",
    "cep_ext": "end/endExt/cEndPost",
    "nome_cidade_ext": "end/endExt/xCidade",
    "regiao_ext": "end/endExt/xEstProvReg",
}
_SITE = {"cep": "end/CEP", **_STREET}
_RECIPIENT = {
    **_IDENTITY,
    "codigo_municipio": "end/endNac/cMun",
    "cep": "end/endNac/CEP",
    "codigo_pais_ext": "end/endExt/cPais",
    **_STREET,
    "telefone": "fone",
    "email": "email",
}
_SUPPLIER = {**_RECIPIENT, "inscricao_municipal": "IM", "numero_caepf": "CAEPF"}
_PERSON = {**_RECIPIENT, "inscricao_municipal": "IM", "caepf": "CAEPF"}

_DEDUCTED_DOCUMENT = {
    "chave_nfse": "chNFSe",
    "chave_nfe": "chNFe",
    "codigo_municipio_emissor": "NFSeMun/cMunNFSeMun",
    "numero_nfse": "NFSeMun/nNFSeMun",
    "codigo_verificacao": "NFSeMun/cVerifNFSeMun",
    "numero_nota": "NFNFS/nNFS",
    "modelo_nota": "NFNFS/modNFS",
    "serie_nota": "NFNFS/serieNFS",
    "numero_documento_fiscal": "nDocFisc",
    "numero_documento": "nDoc",
    "tipo_deducao": "tpDedRed",
    "descricao_deducao": "xDescOutDed",
    "data_emissao": "dtEmiDoc",
    "valor_dedutivel": "vDedutivelRedutivel",
    "valor_deducao": "vDeducaoReducao",
}
_REIMBURSEMENT = {
    "tipo_chave_dfe": "dFeNacional/tipoChaveDFe",
    "descricao_chave_dfe": "dFeNacional/xTipoChaveDFe",
    "chave_dfe": "dFeNacional/chaveDFe",
    "codigo_municipio_documento_fiscal_outro": "docFiscalOutro/cMunDocFiscal",
    "numero_documento_fiscal_outro": "docFiscalOutro/nDocFiscal",
    "descricao_documento_fiscal_outro": "docFiscalOutro/xDocFiscal",
    "numero_documento_nao_fiscal_outro": "docOutro/nDoc",
    "descricao_documento_nao_fiscal_outro": "docOutro/xDoc",
    "data_emissao_documento_dedutivel": "dtEmiDoc",
    "data_competencia_documento_dedutivel": "dtCompDoc",
    "tipo_valor_incluido": "tpReeRepRes",
    "descricao_tipo_valor_incluido": "xTpReeRepRes",
    "valor_repasse": "vlrReeRepRes",
}

NATIONAL_FIELDS: Scope = {
    **_under(
        "",
        {
            "data_emissao": "dhEmi",
            "serie_dps": "serie",
            "numero_dps": "nDPS",
            "data_competencia": "dCompet",
            "emitente_dps": "tpEmit",
            "codigo_municipio_emissora": "cLocEmi",
        },
    ),
    **_under(
        "subst",
        {
            "chave_nfse_substituida": "chSubstda",
            "codigo_justificativa_substituicao": "cMotivo",
            "motivo_substituicao": "xMotivo",
        },
    ),
    **_under(
        paths.REGIME,
        {
            "codigo_opcao_simples_nacional": "opSimpNac",
            "regime_tributario_simples_nacional": "regApTribSN",
            "regime_especial_tributacao": "regEspTrib",
        },
    ),
    **_under(
        "serv/locPrest",
        {
            "codigo_municipio_prestacao": "cLocPrestacao",
            "codigo_pais_prestacao": "cPaisPrestacao",
        },
    ),
    **_under(
        paths.SERVICE,
        {
            "codigo_tributacao_nacional_iss": "cTribNac",
            "codigo_tributacao_municipal_iss": "cTribMun",
            "descricao_servico": "xDescServ",
            "codigo_nbs": "cNBS",
            "codigo_interno_contribuinte": "cIntContrib",
        },
    ),
    **_under(
        "serv/comExt",
        {
            "modo_prestacao": "mdPrestacao",
            "vinculo_negocio": "vincPrest",
            "codigo_moeda": "tpMoeda",
            "valor_servico_ext": "vServMoeda",
            "mecanismo_comercio_ext_prestador": "mecAFComexP",
            "mecanismo_comercio_ext_tomador": "mecAFComexT",
            "movimentacao_temporaria_bens": "movTempBens",
            "numero_declaracao_importacao": "nDI",
            "numero_registro_exportacao": "nRE",
            "mdic": "mdic",
        },
    ),
    **_under(
        "serv/obra",
        {
            "inscricao_imobiliaria": "inscImobFisc",
            "codigo_obra": "cObra",
            "codigo_cib_obra": "cCIB",
        },
    ),
    **_under(
        "serv/atvEvento",
        {
            "nome_evento": "xNome",
            "data_inicio_evento": "dtIni",
            "data_fim_evento": "dtFim",
            "codigo_evento": "idAtvEvt",
        },
    ),
    **_under(
        "serv/infoCompl",
        {
            "codigo_documento_tecnico": "idDocTec",
            "documento_referencia": "docRef",
            "pedido_compra": "xPed",
            "informacoes_complementares": "xInfComp",
        },
    ),
    **_under(
        "valores",
        {
            "valor_recebido_intermediario": "vServPrest/vReceb",
            "valor_servico": "vServPrest/vServ",
            "desconto_incondicionado": "vDescCondIncond/vDescIncond",
            "desconto_condicionado": "vDescCondIncond/vDescCond",
            "percentual_deducao_servico": "vDedRed/pDR",
            "valor_deducao_servico": "vDedRed/vDR",
        },
    ),
    **_under(
        paths.ISS,
        {
            "tributacao_iss": "tribISSQN",
            "codigo_pais_exportacao": "cPaisResult",
            "tipo_imunidade": "tpImunidade",
            "tipo_exigibilidade_suspensao": "exigSusp/tpSusp",
            "numero_processo_suspensao": "exigSusp/nProcesso",
            "numero_beneficio_municipal": "BM/nBM",
            "valor_reducao_base_calculo": "BM/vRedBCBM",
            "percentual_reducao_base_calculo": "BM/pRedBCBM",
            "tipo_retencao_iss": "tpRetISSQN",
            "percentual_aliquota_relativa_municipio": "pAliq",
        },
    ),
    **_under(
        paths.FEDERAL,
        {
            "situacao_tributaria_pis_cofins": "piscofins/CST",
            "base_calculo_pis_cofins": "piscofins/vBCPisCofins",
            "aliquota_pis": "piscofins/pAliqPis",
            "aliquota_cofins": "piscofins/pAliqCofins",
            "valor_pis": "piscofins/vPis",
            "valor_cofins": "piscofins/vCofins",
            "tipo_retencao_pis_cofins": "piscofins/tpRetPisCofins",
            "valor_cp": "vRetCP",
            "valor_irrf": "vRetIRRF",
            "valor_csll": "vRetCSLL",
        },
    ),
    **_under(
        paths.TOTAL_TAXES,
        {
            "valor_total_tributos_federais": "vTotTrib/vTotTribFed",
            "valor_total_tributos_estaduais": "vTotTrib/vTotTribEst",
            "valor_total_tributos_municipais": "vTotTrib/vTotTribMun",
            "percentual_total_tributos_federais": "pTotTrib/pTotTribFed",
            "percentual_total_tributos_estaduais": "pTotTrib/pTotTribEst",
            "percentual_total_tributos_municipais": "pTotTrib/pTotTribMun",
            "indicador_total_tributacao": "indTotTrib",
            "percentual_total_tributos_simples_nacional": "pTotTribSN",
        },
    ),
    **_under(
        "IBSCBS",
        {
            "finalidade_emissao": "finNFSe",
            "consumidor_final": "indFinal",
            "codigo_indicador_operacao": "cIndOp",
            "indicador_operacao_zfm_alc": "indZFMALC",
            "tipo_operacao_governamental": "tpOper",
            "tipo_ente_governamental": "tpEnteGov",
            "indicador_destinatario": "indDest",
            "inscricao_imobiliaria_imovel": "imovel/inscImobFisc",
            "codigo_cib_imovel": "imovel/cCIB",
        },
    ),
    **_under(
        paths.IBS_CBS_CLASS,
        {
            "ibs_cbs_situacao_tributaria": "CST",
            "ibs_cbs_classificacao_tributaria": "cClassTrib",
            "ibs_cbs_credito_codigo_classificacao": "cCredPres",
            "ibs_cbs_situacao_tributaria_regular": "gTribRegular/CSTReg",
            "ibs_cbs_classificacao_tributaria_regular": "gTribRegular/cClassTribReg",
            "ibs_uf_percentual_diferimento": "gDif/pDifUF",
            "ibs_mun_percentual_diferimento": "gDif/pDifMun",
            "cbs_percentual_diferimento": "gDif/pDifCBS",
        },
    ),
    **_under("prest", _PERSON, "_prestador"),
    **_under("toma", _PERSON, "_tomador"),
    **_under("interm", _PERSON, "_intermediario"),
    **_under("IBSCBS/dest", _RECIPIENT, "_destinatario"),
    **_under("serv/obra", _SITE, "_obra"),
    **_under("serv/atvEvento", _SITE, "_evento"),
    **_under("IBSCBS/imovel", _SITE, "_imovel"),
    **_list(
        "itens_pedido_compra", "serv/infoCompl/gItemPed/xItemPed", _under("", {"numero_item_compra": ""})
    ),
    **_list("chaves_nfse_referenciadas", "IBSCBS/gRefNFSe/refNFSe", _under("", {"chave_nfse": ""})),
    **_list(
        "documentos",
        paths.DEDUCTIONS,
        _under("", _DEDUCTED_DOCUMENT) | _under("fornec", _SUPPLIER, "_fornecedor"),
    ),
    **_list(
        "documentos_referenciados",
        "IBSCBS/valores/gReeRepRes/documentos",
        _under("", _REIMBURSEMENT) | _under("fornec", _IDENTITY, "_fornecedor"),
    ),
}
