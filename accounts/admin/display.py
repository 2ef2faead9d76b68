"""Values as the admin shows them."""

import json
from datetime import datetime
from typing import Any
from urllib.parse import urlencode

from django.contrib import admin
from django.db.models import Model
from django.urls import reverse
from django.utils import formats, timezone
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _

from accounts.models import Profile
from accounts.requests import redacted

GOOD, WAITING, BAD, NEUTRAL = "good", "waiting", "bad", "neutral"
TONES = {
    **dict.fromkeys(("authorized", "registered", "sent", "held", "voided", "confirmed", "found"), GOOD),
    **dict.fromkeys(
        ("pending", "offline", "replaced", "surplus", "abandoned", "voiding", "unconfirmed"), WAITING
    ),
    **dict.fromkeys(
        ("rejected", "offline_rejected", "failed", "denied", "duplicate", "invalid", "refuted"), BAD
    ),
}


def admin_url(model: type[Model] | Model, page: str, *arguments: object) -> str:
    return reverse(f"admin:{model._meta.app_label}_{model._meta.model_name}_{page}", args=arguments)


def page_url(model: type[Model] | Model, pk: object) -> str:
    return admin_url(model, "change", pk)


def list_url(model: type[Model], **filters: object) -> str:
    return admin_url(model, "changelist") + (f"?{urlencode(filters)}" if filters else "")


def search_url(text: str) -> str:
    return f"{reverse('admin:search')}?{urlencode({'q': text})}"


def link(url: str, text: object) -> str:
    return format_html('<a href="{}">{}</a>', url, text)


def badge(text: object, tone: str) -> str:
    return format_html('<span class="badge {}">{}</span>', tone, text)


def state_badge(row: Model, field: str = "state") -> str:
    return badge(getattr(row, f"get_{field}_display")(), TONES.get(getattr(row, field), NEUTRAL))


def with_aside(text: object, aside: object) -> str:
    return format_html('{}<small class="aside">{}</small>', text, aside)


def moment(at: datetime | None) -> str:
    return formats.date_format(timezone.localtime(at), "DATETIME_FORMAT") if at else ""


def company_of(profile: Profile | None) -> str:
    if profile is None:
        return "-"
    company = profile.company
    return with_aside(company.legal_name, f"{company.formatted_tax_id} · {profile.get_environment_display()}")


@admin.display(description=_("company"))
def company_column(row: Any) -> str:
    return company_of(row.profile)


@admin.display(description=_("state"))
def state_column(row: Model) -> str:
    return state_badge(row)


def json_block(value: Any) -> str:
    """With secrets masked."""
    text = json.dumps(redacted(value), indent=2, ensure_ascii=False)
    return format_html('<pre class="raw" tabindex="0">{}</pre>', text)
