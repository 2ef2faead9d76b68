"""Runs, delivered files, notes and manifestations as the vendor's Swagger describes them."""

from collections.abc import Iterable
from uuid import UUID

from dfe_sync.models import AcbrRun, Form, Piece, Received
from issuance.authority import reading
from issuance.dialects.acbr.answers import EVENT_STATUSES, Json, ambiente, present, status_code, timestamp
from issuance.models import Event

RUN_PREFIX, PIECE_PREFIX, MANIFESTATION_PREFIX = "dis", "doc", "man"
NOTE_FORMS, SUMMARY_FORMS = (Form.NOTE, Form.SUMMARY), (Form.SUMMARY, Form.EVENT_SUMMARY)
# For a confirmed copy that came by another way than the distribution.
SCHEMAS: dict[str, str] = {Form.NOTE: "procNFe_v4.00.xsd", Form.EVENT: "procEventoNFe_v1.00.xsd"}


def describe_runs(runs: list[AcbrRun]) -> list[Json]:
    pieces = list(
        Piece.objects.filter(pk__in={each for run in runs for each in run.piece_ids}).defer("content")
    )
    described = dict(zip((piece.pk.hex for piece in pieces), describe_pieces(pieces), strict=True))
    return [
        present(
            id=f"{RUN_PREFIX}_{run.pk.hex}",
            created_at=timestamp(run.created_at),
            status="erro" if run.failed else "concluido",
            ambiente=ambiente(run.profile.environment),
            uf_autor=run.state,
            tipo_consulta=run.question,
            **{run.question.replace("-", "_"): run.key or run.nsu},
            codigo_status=run.code,
            motivo_status=run.message,
            data_hora_resposta=timestamp(run.created_at),
            ultimo_nsu=run.last_nsu,
            max_nsu=run.max_nsu,
            documentos=[described[each] for each in run.piece_ids],
        )
        for run in runs
    ]


def describe_pieces(pieces: list[Piece]) -> list[Json]:
    """Of confirmed pieces, in two queries at most. No note's XML is read."""
    notes = [piece for piece in pieces if piece.form in NOTE_FORMS]
    found = Received.objects.filter(
        profile__in={piece.profile_id for piece in notes}, key__in={piece.key for piece in notes}
    )
    records = {(record.profile_id, record.key): record for record in found}
    dates = _event_dates(piece.pk for piece in pieces if piece.event_type)
    described = []
    for piece in pieces:
        is_note = piece.form in NOTE_FORMS
        own = present(
            id=f"{PIECE_PREFIX}_{piece.pk.hex}",
            created_at=timestamp(piece.created_at),
            nsu=piece.nsu,
            schema=piece.schema or SCHEMAS.get(piece.form, "desconhecido"),
            tipo_documento="nota" if is_note else "evento" if piece.event_type else None,
            chave_acesso=piece.key,
            resumo=piece.form in SUMMARY_FORMS,
            tipo_evento=piece.event_type,
            numero_sequencial=piece.sequence,
            data_evento=dates.get(piece.pk),
            data_recebimento=timestamp(piece.registered_at),
            numero_protocolo=piece.protocol,
        )
        described.append(own | _header(records[piece.profile_id, piece.key]) if is_note else own)
    return described


def describe_note(record: Received) -> Json:
    return _header(record) | present(
        chave_acesso=record.key, numero_protocolo=record.protocol, data_emissao=timestamp(record.issued_at)
    )


def describe_manifestation(event: Event) -> Json:
    return present(
        id=f"{MANIFESTATION_PREFIX}_{event.pk.hex}",
        created_at=timestamp(event.created_at),
        ambiente=ambiente(event.realm),
        status=EVENT_STATUSES[event.state],
        cpf_cnpj_autor=event.profile.company.tax_id,
        chave_acesso=event.key,
        tipo_evento=event.type,
        data_evento=timestamp(event.created_at),
        numero_sequencial=event.sequence,
        justificativa=event.text,
        data_registro=timestamp(event.received_at),
        codigo_status=status_code(event.code),
        motivo_status=event.message,
        numero_protocolo=event.protocol,
    )


def _header(record: Received) -> Json:
    return present(
        tipo_nfe=reading.number(record.direction),
        valor_nfe=record.total,
        digest_value=record.digest,
        emitente_cpf_cnpj=record.issuer_tax_id,
        emitente_nome_razao_social=record.issuer_name,
        emitente_inscricao_estadual=record.issuer_registration,
    )


def _event_dates(ids: Iterable[UUID]) -> dict[UUID, str | None]:
    dates = {}
    for pk, content in Piece.objects.filter(pk__in=list(ids)).values_list("pk", "content"):
        root = reading.parse(bytes(content))
        stated = "" if root is None else root.findtext(".//{*}dhEvento", "").strip()
        dates[pk] = timestamp(reading.moment(stated)) if stated.startswith("20") else None
    return dates
