"""/v2/hooks, and sending a document's hooks again."""

from collections.abc import Callable, Iterable
from datetime import timedelta
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import Count, Q, QuerySet
from django.urls import re_path
from django.utils import timezone
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.companies.registry import profiles_of
from accounts.ids import parse_id
from accounts.masking import host_only
from accounts.models import Credential, Delivery, DeliveryTry, Endpoint, Profile
from accounts.outbox import endpoints, event_names
from accounts.outbox.webhooks import Notice, publish_many
from accounts.requests import storable
from issuance.dialects.focus import errors, parameters
from issuance.dialects.focus.presenters import present
from issuance.dialects.focus.views import FocusView, ReferenceView
from issuance.dialects.notifications import FOCUS_EVENTS
from issuance.layouts import tax_ids
from issuance.layouts.drafts import Kind

COUNTED = timedelta(days=2)


def present_hook(hook: Endpoint) -> dict[str, Any]:
    tax_id = hook.profile.company.tax_id if hook.profile else None
    return {
        "id": hook.pk.hex,
        "url": hook.url,
        "authorization": hook.header_value or None,
        "authorization_header": hook.header_name or None,
        "event": hook.events[0],
        "cpf" if tax_id and len(tax_id) == 11 else "cnpj": tax_id,
    }


def present_with_counts(hooks: Iterable[Endpoint]) -> list[dict[str, Any]]:
    hooks, since = list(hooks), timezone.now() - COUNTED
    tries = DeliveryTry.objects.filter(
        delivery__endpoint__in=hooks, at__gte=since, milliseconds__isnull=False
    )
    rows = tries.values_list("delivery__endpoint").annotate(
        all=Count("pk"), good=Count("pk", filter=Q(error=""))
    )
    counts = {hook: (made, good) for hook, made, good in rows}
    presented = []
    for hook in hooks:
        made, good = counts.get(hook.pk, (0, 0))
        company = hook.profile.company if hook.profile else None
        more = {
            "count_since": timezone.localtime(max(since, hook.created_at)).isoformat(timespec="seconds"),
            "request_count": made,
            "error_count": made - good,
            "success_count": good,
            "empresa_id": company and company.pk,
            "nome": company and company.legal_name,
        }
        presented.append(present_hook(hook) | more)
    return presented


def fired(deliveries: list[Delivery], profile: Profile) -> Response:
    """The answer to a resend. A company's token is not shown the secrets of the account's own hooks."""
    hooks = Endpoint.objects.filter(pk__in=[each.endpoint_id for each in deliveries])
    return Response(
        [
            present_hook(hook)
            | ({} if hook.profile_id == profile.pk else {"url": None, "authorization": None})
            for hook in hooks.select_related("profile__company").order_by("pk")
        ]
    )


class HookView(FocusView):
    token_kinds = (Credential.Kind.FOCUS, Credential.Kind.FOCUS_MASTER)

    @property
    def hooks(self) -> QuerySet[Endpoint]:
        credential = self.credential
        rows = endpoints.endpoints_of(credential.account, credential.environment, Endpoint.Style.FOCUS)
        return (rows.filter(profile=credential.profile) if credential.profile else rows).order_by("pk")


class Hooks(HookView):
    def get(self, request: Request) -> Response:
        return Response(present_with_counts(self.hooks))

    def post(self, request: Request) -> Response:
        event, url = self.body.get("event"), self.body.get("url")
        if event not in event_names.FOCUS:
            served = ", ".join(event_names.FOCUS)
            raise errors.bad_request(f'Parâmetro "event" deve ser um evento válido. São eles: {served}.')
        if url in (None, ""):
            raise parameters.missing("url")
        url = str(url).strip()
        try:
            endpoints.check_url(url)
        except ValidationError as error:
            raise errors.bad_request(
                f"URL inválida: {storable(host_only(url))}. {error.messages[0]}"
            ) from None
        header = {
            "header_name": self._optional("authorization_header", endpoints.check_header_name),
            "header_value": self._optional("authorization", endpoints.check_header_value),
        }
        account, environment = self.credential.account, self.credential.environment
        try:
            hook = endpoints.create_endpoint(
                account, environment, Endpoint.Style.FOCUS, self._company(), url, [event], **header
            )
        except ValidationError as error:
            raise errors.bad_request(error.messages[0]) from None
        return Response(present_hook(hook))

    def _optional(self, name: str, check: Callable[[str], None]) -> str:
        value = self.body.get(name)
        if isinstance(value, dict | list | bool):
            raise errors.bad_request(f'Parâmetro "{name}" deve ser um texto')
        text = "" if value is None else str(value).strip()
        try:
            if text:
                check(text)
        except ValidationError as error:
            raise errors.bad_request(f'Parâmetro "{name}" inválido. {error.messages[0]}') from None
        return text

    def _company(self) -> Profile | None:
        """None for all that a master token reaches."""
        cnpj, cpf = self.body.get("cnpj"), self.body.get("cpf")
        if self.credential.profile:
            self.check_issuer(cnpj, cpf)
            return self.profile
        if not (cnpj or cpf):
            return None
        tax_id = storable(tax_ids.clean(str(cnpj or cpf))).zfill(14 if cnpj else 11)
        for profile in profiles_of(self.credential.account, self.credential.environment).filter(
            company__tax_id=tax_id
        ):
            return profile
        raise errors.not_found("Empresa não encontrada")


class OneHook(HookView):
    def hook(self, hook_id: str) -> Endpoint:
        pk = parse_id(f"whk_{hook_id}", "whk")
        for hook in self.hooks.filter(pk=pk) if pk else ():
            return hook
        raise errors.not_found("Seu gatilho não foi encontrado.")

    def get(self, request: Request, hook_id: str) -> Response:
        return Response(present_with_counts([self.hook(hook_id)])[0])

    def delete(self, request: Request, hook_id: str) -> Response:
        hook = self.hook(hook_id)
        body = present_hook(hook) | {"deleted": True}
        endpoints.delete_endpoint(hook)
        return Response(body)


class Resend(ReferenceView):
    def post(self, request: Request, ref: str) -> Response:
        document = self.document(ref)
        notices = [Notice(event, document.pk, lambda: present(document)) for event in FOCUS_EVENTS[self.kind]]
        return fired(publish_many(self.profile, notices), self.profile)


urlpatterns = [
    re_path(r"^v2/hooks/?\Z", Hooks.as_view()),
    re_path(r"^v2/hooks/(?P<hook_id>[^/]+)\Z", OneHook.as_view()),
    re_path(r"^v2/nfe2?/(?P<ref>[\s\S]+)/hook\Z", Resend.as_view(kind=Kind.NFE)),
    re_path(r"^v2/nfsen?/(?P<ref>[\s\S]+)/hook\Z", Resend.as_view(kind=Kind.NFSE)),
]
