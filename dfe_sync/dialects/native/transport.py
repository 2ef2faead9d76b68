"""One document in full: what a transport system needs to issue its CT-e without reading XML."""

from dfe_sync.dialects.native.presenters import ROLES, Json, decimal, present, present_provenance
from dfe_sync.documents.details import Details, Party, details_of
from dfe_sync.models import Received

ADDRESS = {
    "logradouro": "xLgr",
    "numero": "nro",
    "complemento": "xCpl",
    "bairro": "xBairro",
    "codigo_municipio": "cMun",
    "municipio": "xMun",
    "uf": "UF",
    "cep": "CEP",
    "codigo_pais": "cPais",
}


def present_in_full(record: Received, company_id: str) -> Json:
    """Reads the record's piece. Until the full XML has come, the members that it gives are null."""
    body = present(record, company_id)
    body["procedencia"] = record.piece and present_provenance(record.piece)
    details = details_of(record)
    if details is None:
        return body | dict.fromkeys(
            ("identificacao", "totais", "itens", "transporte", "chaves_relacionadas", "observacoes")
        )
    return body | {
        **{ROLES[role]: _party(party) for role, party in details.parties.items()},
        "identificacao": details.identification,
        "totais": details.totals,
        "itens": details.items,
        "transporte": _transport(details),
        "chaves_relacionadas": details.related_keys,
        "observacoes": details.remarks or None,
    }


def _transport(details: Details) -> Json:
    return {
        "modalidade_frete": details.freight_mode or None,
        "retirada": details.pickup and _party(details.pickup),
        "entrega": details.delivery and _party(details.delivery),
        "veiculo": details.vehicle or None,
        "volumes": details.volumes,
        "quantidade_volumes": decimal(details.volume_count),
        "peso_liquido": decimal(details.net_weight),
        "peso_bruto": decimal(details.gross_weight),
    }


def _party(party: Party) -> Json:
    address = {name: party.address.get(tag) for name, tag in ADDRESS.items()}
    address["logradouro"] = address["logradouro"] or party.address.get("xEnder")  # a carrier's is one line
    return {
        "documento": party.tax_id or None,
        "nome": party.name or None,
        "nome_fantasia": party.trade_name or None,
        "inscricao": party.registration or None,
        "telefone": party.phone or None,
        "email": party.email or None,
        "endereco": address if party.address else None,
    }
