"""Importing another system's notes: one XML, or a ZIP with a list of references and keys."""

import time
from uuid import UUID

from rest_framework.request import Request
from rest_framework.response import Response

from accounts.ids import parse_id
from issuance.dialects.focus import errors, import_zips
from issuance.dialects.focus.errors import FocusError
from issuance.dialects.focus.presenters import present
from issuance.dialects.focus.views import FocusView, check_ref
from issuance.engine import dispatch
from issuance.engine.import_files import NotImportable, OldEvent, OldNote, OtherIssuer, read_file
from issuance.engine.importing import AlreadyImported, import_event, import_note
from issuance.layouts.drafts import Kind
from issuance.models import Dialect, ZipImport

WAIT_SECONDS = 20.0


def default_ref(note: OldNote) -> str:
    return f"{'NFS' if note.kind == Kind.NFSE else 'NFe'}{note.key}"


class Import(FocusView):
    """Each file says which kind of document it is, so the routes of all kinds do the same."""

    def post(self, request: Request) -> Response:
        if (ref := request.query_params.get("ref", "")) != "":
            self.reference_value = ref
            check_ref(ref, self.credential.account)
        if self.raw_body.startswith(b"PK"):
            return self._report(import_zips.receive(self.profile, self.raw_body).pk, WAIT_SECONDS)
        try:
            found = read_file(self.raw_body, self.profile)
            if isinstance(found, OldEvent):
                document = import_event(self.profile, found)
            else:
                document = import_note(self.profile, Dialect.FOCUS, ref or default_ref(found), found)
        except AlreadyImported as error:
            self.reference = error.reference
            raise FocusError(400, "nota_ja_existente", str(error)) from None
        except NotImportable as error:
            code = "permissao_negada" if isinstance(error, OtherIssuer) else "erro_validacao_xml"
            raise FocusError(422, code, str(error)) from None
        self.reference = document.reference
        return Response(present(document))

    def get(self, request: Request) -> Response:
        return self._report(parse_id(request.query_params.get("id", ""), "imp"), 0)

    def _report(self, pk: UUID | None, seconds: float) -> Response:
        rows = ZipImport.objects.filter(profile=self.profile, pk__in=[pk] if pk else []).defer("content")
        deadline = time.monotonic() + seconds
        while (stored := rows.first()) and stored.report is None and time.monotonic() < deadline:
            dispatch.pause()
        if stored is None:
            raise errors.not_found(
                "Importação não encontrada. Informe em 'id' o que o envio do ZIP respondeu."
            )
        done = stored.report is not None
        about = {"id": f"imp_{stored.pk.hex}", "status": "concluido" if done else "processando"}
        return Response(about | (stored.report or {}), 200 if done else 202)
