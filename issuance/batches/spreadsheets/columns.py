"""The columns of a batch, and the field of the native request that each one fills."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from issuance.batches.spreadsheets import cells
from issuance.batches.spreadsheets.cells import Cell
from issuance.layouts.text import strip_accents


@dataclass(frozen=True)
class Column:
    name: str
    field: str
    read: Callable[[Cell], object] = cells.text
    aliases: tuple[str, ...] = ()


def _within(group: str, name: str, read: Callable[[Cell], object] = cells.text, *aliases: str) -> Column:
    return Column(name, f"{group}.{name}", read, aliases)


COLUMNS = (
    Column("referencia", "referencia", cells.reference, ("ref",)),
    _within("tomador", "documento", cells.tax_id, "cpf_cnpj", "cnpj_cpf", "cpf", "cnpj"),
    _within("tomador", "nome", cells.text, "razao_social", "nome_razao_social", "tomador", "cliente"),
    Column("valor", "valor", cells.money, ("valor_servico",)),
    _within("servico", "descricao", cells.text, "descricao_servico", "discriminacao"),
    Column("competencia", "competencia", cells.day, ("data_competencia",)),
    _within("tomador", "email"),
    _within("tomador", "telefone", cells.identifier),
    _within("tomador", "inscricao_municipal", cells.identifier),
    _within("tomador.endereco", "cep", cells.code(8, zeros=1)),
    _within("tomador.endereco", "logradouro", cells.text, "endereco"),
    _within("tomador.endereco", "numero", cells.identifier),
    _within("tomador.endereco", "complemento"),
    _within("tomador.endereco", "bairro"),
    _within("tomador.endereco", "cidade", cells.text, "municipio"),
    _within("tomador.endereco", "uf"),
    _within("tomador.endereco", "codigo_municipio", cells.code(7, zeros=0), "codigo_ibge"),
    _within("servico", "codigo_tributacao_nacional", cells.code(6, zeros=1)),
    _within("servico", "codigo_tributacao_municipal", cells.code(3, zeros=2)),
    _within("servico", "codigo_nbs", cells.code(9, zeros=0), "nbs"),
    _within("servico", "codigo_municipio_prestacao", cells.code(7, zeros=0)),
    _within("servico", "aliquota_iss", cells.iss_rate),
    _within("servico", "iss_retido", cells.yes_or_no),
    _within("servico", "percentual_tributos_simples", cells.percentage),
    _within("servico", "percentual_tributos_federais", cells.percentage),
    _within("servico", "percentual_tributos_estaduais", cells.percentage),
    _within("servico", "percentual_tributos_municipais", cells.percentage),
    _within("servico", "cst_pis_cofins", cells.code(2, zeros=1)),
    _within("servico", "indicador_operacao", cells.code(6, zeros=1)),
    _within("servico", "cst_ibs_cbs", cells.code(3, zeros=2)),
    _within("servico", "classificacao_ibs_cbs", cells.code(6, zeros=5)),
    _within("servico", "informacoes_complementares"),
    Column("desconto_incondicionado", "desconto_incondicionado", cells.money),
    Column("desconto_condicionado", "desconto_condicionado", cells.money),
    *(
        Column(f"{tax}_retido", f"retencoes.{tax}", cells.money)
        for tax in ("irrf", "inss", "pis", "cofins", "csll")
    ),
)
REQUIRED = ("valor", "descricao")


def _spelling(heading: Cell) -> str:
    """What is left without case, accents, punctuation, prepositions and a unit."""
    plain = strip_accents(str(heading)[:100]).lower()
    words = re.findall(r"[a-z0-9]+", plain.replace("r$", ""))
    return "".join(word for word in words if word not in ("de", "do", "da", "dos", "ou"))


_BY_SPELLING = {_spelling(name): column for column in COLUMNS for name in (column.name, *column.aliases)}


def find(heading: Cell) -> Column | None:
    return _BY_SPELLING.get(_spelling(heading))


def count_known(headings: Iterable[Cell]) -> int:
    return sum(find(heading) is not None for heading in headings if heading)


def column_of(native_field: str) -> str:
    """The column behind a field of the native request; for a group, its first column."""
    for column in COLUMNS:
        if f"{column.field}.".startswith(f"{native_field}."):
            return column.name
    return native_field
