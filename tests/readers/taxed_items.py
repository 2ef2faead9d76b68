"""Focus items that leave their tax amounts for Carimbo to compute. The rates are made up."""

from tests.bodies import focus_item

SUBSTITUTED = focus_item(
    regime=3,
    icms_situacao_tributaria="10",
    valor_frete=3,
    valor_desconto=1,
    fcp_base_calculo=21,
    fcp_percentual=2,
    icms_modalidade_base_calculo_st=4,
    icms_base_calculo_st=30,
    icms_aliquota_st=18,
    icms_valor_st="1.62",
    fcp_base_calculo_st=30,
    fcp_percentual_st=2,
    fcp_valor_st="0.18",
    ipi_situacao_tributaria=50,
    ipi_base_calculo=21,
    ipi_aliquota=10,
    pis_situacao_tributaria=1,
    pis_base_calculo=21,
    pis_aliquota_porcentual="1.65",
    pis_base_calculo_st=21,
    pis_aliquota_porcentual_st=1,
    inclui_pis_st_no_total=1,
    cofins_situacao_tributaria=3,
    cofins_quantidade_vendida=2,
    cofins_aliquota_valor="0.5",
)
SERVICE = focus_item(
    cfop=5933,
    codigo_ncm="00",
    icms_origem=None,
    icms_situacao_tributaria=None,
    issqn_base_calculo=21,
    issqn_aliquota=5,
    issqn_codigo_municipio=3550308,
    issqn_item_lista_servico="14.01",
    issqn_indicador_incentivo=2,
    pis_situacao_tributaria=1,
    pis_base_calculo=21,
    pis_aliquota_porcentual="0.65",
)
REFORM = focus_item(
    regime=3,
    ibs_cbs_situacao_tributaria="000",
    ibs_cbs_classificacao_tributaria="000001",
    ibs_cbs_base_calculo=1000,
    ibs_uf_aliquota="0.05",
    ibs_mun_aliquota="0.05",
    cbs_aliquota=9,
)
