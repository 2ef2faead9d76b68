"""Who did what."""

from typing import Any

from django.db.models import Model

from accounts.models import AuditEntry, User
from accounts.requests import redacted, request_id, storable


def audit(user: User | None, action: str, subject: Model, /, **detail: Any) -> AuditEntry:
    """Call inside the transaction that makes the change. Secrets in `detail` are masked by their names."""
    return AuditEntry.objects.create(
        user=user,
        action=action,
        subject_type=subject._meta.label_lower,
        subject=str(subject.pk),
        description=storable(str(subject)),
        detail=redacted(detail),
        request_id=request_id.get(),
    )
