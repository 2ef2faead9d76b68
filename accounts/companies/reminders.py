"""Mail about certificates that are about to expire."""

from collections import defaultdict
from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.models import Certificate, ExpiryReminder, Profile, User
from accounts.outbox.mail import is_address, queue_mail
from accounts.templatetags.brazil import day

DAYS_BEFORE = (1, 7, 30)


def remind_of_expiring_certificates() -> None:
    now = timezone.now()
    expiring = Profile.objects.filter(
        active=True,
        company__account__active=True,
        certificate__valid_until__range=(now, now + timedelta(days=max(DAYS_BEFORE))),
    )
    # One file uploaded for both environments, or for each branch, is several rows and one reminder.
    users: dict[tuple[int, str], list[Profile]] = defaultdict(list)
    for profile in expiring.select_related("company", "certificate").defer("certificate__pem").order_by("pk"):
        assert profile.certificate
        users[profile.company.account_id, profile.certificate.fingerprint].append(profile)
    for profiles in users.values():
        certificate = profiles[0].certificate
        assert certificate
        days = next(days for days in DAYS_BEFORE if certificate.valid_until - now <= timedelta(days=days))
        _remind(certificate, days, profiles)


def _remind(certificate: Certificate, days: int, profiles: list[Profile]) -> None:
    copies = Certificate.objects.filter(account=certificate.account_id, fingerprint=certificate.fingerprint)
    if ExpiryReminder.objects.filter(certificate__in=copies, days=days).exists():
        return
    people = User.objects.filter(account=certificate.account_id, is_active=True)
    addresses = [*people.values_list("email", flat=True), *(each.company.email for each in profiles)]
    recipients = sorted({address.lower() for address in addresses if is_address(address)})
    if not recipients:
        return
    title = _("The certificate of %(holder)s expires on %(date)s") % {
        "holder": certificate.holder_name,
        "date": day(certificate.valid_until),
    }
    links = [(each, settings.PUBLIC_URL + reverse("portal:certificate", args=[each.pk])) for each in profiles]
    text = render_to_string("portal/expiry_reminder.txt", {"certificate": certificate, "links": links})
    with transaction.atomic():
        if ExpiryReminder.objects.get_or_create(certificate=certificate, days=days)[1]:
            for address in recipients:
                queue_mail([address], title, text, profile=profiles[0], subject=certificate.pk)
