"""PyNFe, driven as its documentation shows, with only the URL pointed at the simulator."""

import warnings
from datetime import datetime
from decimal import Decimal

import signxml.signer
from lxml import etree
from pynfe.entidades.cliente import Cliente
from pynfe.entidades.emitente import Emitente
from pynfe.entidades.fonte_dados import _fonte_dados
from pynfe.entidades.notafiscal import NotaFiscal
from pynfe.processamento.assinatura import AssinaturaA1
from pynfe.processamento.comunicacao import ComunicacaoSefaz
from pynfe.processamento.serializacao import SerializacaoXML
from pynfe.utils.flags import CODIGO_BRASIL
from urllib3.exceptions import InsecureRequestWarning

# PyNFe switches off signxml's refusal of SHA-1 through a hook that signxml no longer heeds.
signxml.signer._check_signing_algorithms = lambda *algorithms: None

ADDRESS = {
    "endereco_logradouro": "Rua das Flores",
    "endereco_numero": "100",
    "endereco_bairro": "Centro",
    "endereco_municipio": "Sao Paulo",
    "endereco_uf": "SP",
    "endereco_cep": "01001000",
    "endereco_pais": CODIGO_BRASIL,
}


class PointedAt(ComunicacaoSefaz):
    def __init__(self, url, pfx_path, password):
        super().__init__("sp", pfx_path, password, homologacao=True)
        self.url = url

    def _get_url(self, modelo, consulta, contingencia=False):
        return self.url


class PyNFeClient:
    """A São Paulo shop. `url` is the simulator's NFeAutorizacao4 for SP; the certificate must be `cnpj`'s."""

    def __init__(self, pfx_path, password, url, cnpj="11222333000181", series=1):
        self.cnpj = cnpj
        self.series = series
        self.signer = AssinaturaA1(str(pfx_path), password)
        self.connection = PointedAt(url, str(pfx_path), password)
        self.serializer = SerializacaoXML(_fonte_dados, homologacao=True)

    def issue(self, number, items=5):
        """Builds, signs and sends one NF-e. Returns its key, or raises with the authority's answer."""
        signed = self.signer.assinar(self.build(number, items))
        with warnings.catch_warnings():
            # PyNFe never verifies the server's certificate.
            warnings.simplefilter("ignore", InsecureRequestWarning)
            result = self.connection.autorizacao(modelo="nfe", nota_fiscal=signed)
        if result[0] != 0:
            raise RuntimeError(result[1].text)
        return etree.fromstring(etree.tostring(result[1])).findtext(".//{*}chNFe")

    def build(self, number, items):
        issuer = Emitente(
            razao_social="Papelaria Modelo Ltda",
            nome_fantasia="Papelaria Modelo",
            cnpj=self.cnpj,
            codigo_de_regime_tributario="1",
            inscricao_estadual="110042490114",
            **ADDRESS,
        )
        customer = Cliente(
            razao_social="NF-E EMITIDA EM AMBIENTE DE HOMOLOGACAO - SEM VALOR FISCAL",
            tipo_documento="CPF",
            numero_documento="11144477735",
            indicador_ie=9,
            **ADDRESS,
        )
        note = NotaFiscal(
            emitente=issuer,
            cliente=customer,
            uf="SP",
            natureza_operacao="VENDA",
            modelo=55,
            serie=str(self.series),
            numero_nf=str(number),
            data_emissao=datetime.now().astimezone(),
            tipo_documento=1,
            municipio="3550308",
            tipo_impressao_danfe=1,
            forma_emissao="1",
            cliente_final=1,
            indicador_destino=1,
            indicador_presencial=1,
            finalidade_emissao="1",
            processo_emissao="0",
            transporte_modalidade_frete=9,
        )
        for position in range(1, items + 1):
            note.adicionar_produto_servico(
                codigo=f"P{position}",
                descricao=f"Caderno {position}",
                ncm="48202000",
                cfop="5102",
                ean="SEM GTIN",
                ean_tributavel="SEM GTIN",
                unidade_comercial="UN",
                quantidade_comercial=Decimal(2),
                valor_unitario_comercial=Decimal("10.50"),
                unidade_tributavel="UN",
                quantidade_tributavel=Decimal(2),
                valor_unitario_tributavel=Decimal("10.50"),
                valor_total_bruto=Decimal("21.00"),
                ind_total=1,
                icms_modalidade="102",
                icms_origem=0,
                icms_csosn="102",
                pis_modalidade="07",
                cofins_modalidade="07",
                valor_tributos_aprox="",
            )
        note.adicionar_pagamento(t_pag="01", v_pag=Decimal("21.00") * items, ind_pag=0)
        return self.serializer.exportar()
