"""What the demo prints once it is ready."""

from pathlib import Path
from typing import Any

NOTE = """\
{
  "natureza_operacao": "Venda", "data_emissao": "'$(date +%FT%T%z)'",
  "tipo_documento": 1, "finalidade_emissao": 1, "modalidade_frete": 9,
  "cnpj_emitente": "11222333000181",
  "cpf_destinatario": "11144477735", "nome_destinatario": "Cliente de Exemplo",
  "logradouro_destinatario": "Rua de Exemplo", "numero_destinatario": "10",
  "bairro_destinatario": "Centro", "municipio_destinatario": "São Paulo", "uf_destinatario": "SP",
  "items": [{
    "numero_item": 1, "codigo_produto": "P1", "descricao": "Caderno", "codigo_ncm": "48202000", "cfop": 5102,
    "unidade_comercial": "UN", "quantidade_comercial": 2, "valor_unitario_comercial": 10.50,
    "icms_origem": 0, "icms_situacao_tributaria": "102",
    "pis_situacao_tributaria": "07", "cofins_situacao_tributaria": "07"
  }]
}"""


def request_to_paste(base_url: str, token: str) -> str:
    return (
        f"curl -u {token}: '{base_url}/v2/nfe?ref=pedido1' -d '{NOTE}'\n"
        f"sleep 1; curl -u {token}: {base_url}/v2/nfe/pedido1"
    )


def text(access: dict[str, Any], folder: Path) -> str:
    base_url, account = access["base_url"], access["accounts"][0]
    token = account["companies"][0]["focus_token"]
    return f"""
Carimbo is running against its simulator. Nothing here has fiscal value. Ctrl-C stops it.

  API           {base_url}
  Admin         {base_url}/admin/  ({access["admin"]["username"]} / {access["admin"]["password"]})
  Simulator     {access["simulator_url"]}
  Focus token   {token}
  ACBr client   {account["client_id"]} / {account["client_secret"]}
  API key       {account["api_key"]}
  All of them   {folder / "demo.json"}

Issue an NF-e, then ask for it:

{request_to_paste(base_url, token)}
"""
