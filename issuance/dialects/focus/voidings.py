"""Inutilização, and its lists."""

from rest_framework.request import Request
from rest_framework.response import Response

from issuance.dialects.focus import errors, parameters
from issuance.dialects.focus.presenters import present_voiding
from issuance.dialects.focus.views import FocusView
from issuance.engine import dispatch, voidings
from issuance.engine.refusals import NumberUnavailable, SeriesUnavailable
from issuance.layouts.times import parse_date
from issuance.models import Outcome, Voiding

TAGS = {"xJust": "justificativa", "serie": "serie", "nNFIni": "numero_inicial", "nNFFin": "numero_final"}


class Void(FocusView):
    kind = ""

    def post(self, request: Request) -> Response:
        body = self.body
        self.check_issuer(body.get("cnpj"), body.get("cpf"))
        series = parameters.number(body, "serie", 3)
        first, last = (parameters.number(body, name) for name in ("numero_inicial", "numero_final"))
        justification = parameters.text(body, "justificativa", 255)
        try:
            with parameters.named(**TAGS):
                voiding = voidings.void(self.profile, self.kind, series, first, last, justification)
        except NumberUnavailable as error:
            field = "serie" if isinstance(error, SeriesUnavailable) else "numero_inicial"
            raise errors.invalid(field, str(error)) from None
        voiding = dispatch.send_voiding(voiding, dispatch.EVENT_SECONDS)
        if voiding.state == Outcome.PENDING:
            raise errors.still_pending("A inutilização")
        return Response(present_voiding(voiding))


class VoidingList(FocusView):
    kind = ""

    def get(self, request: Request) -> Response:
        query = request.query_params
        self.check_issuer(query.get("cnpj"), query.get("cpf"), status=403)
        rows = Voiding.objects.filter(
            counter__profile=self.profile, realm=self.profile.realm, kind=self.kind, state=Outcome.REGISTERED
        )
        for name, lookup in (("numero_inicial", "last__gte"), ("numero_final", "first__lte")):
            if (number := parameters.optional_number(query, name)) is not None:
                rows = rows.filter(**{lookup: number})
        for name, lookup in (("data_recebimento_inicial", "gte"), ("data_recebimento_final", "lte")):
            if query.get(name):
                try:
                    rows = rows.filter(**{f"received_at__date__{lookup}": parse_date(query[name])})
                except ValueError as error:
                    raise errors.bad_request(f'Parâmetro "{name}" {error}') from None
        rows = rows.select_related("counter", "profile__company").defer("signed_xml", "receipt")
        return Response([present_voiding(voiding) for voiding in rows.order_by("pk")])
