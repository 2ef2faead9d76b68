from datetime import timedelta

import time_machine
from django.utils import timezone

from accounts.companies.certificates import install_certificate, read_certificate
from accounts.companies.reminders import remind_of_expiring_certificates
from accounts.models import Mail, Profile
from tests.portal.visitor import url


def expiring(cast, company, days):
    """The same file, uploaded in each environment."""
    pfx = cast.pfx(company.tax_id, not_after=timezone.now() + timedelta(days=days))
    Profile.objects.filter(company=company.profile.company).update(active=True)
    for profile in company.profile.company.profiles.all():
        install_certificate(profile, read_certificate(*pfx))
    return profile.certificate.valid_until


def mails_at(moment):
    before = Mail.objects.count()
    with time_machine.travel(moment):
        remind_of_expiring_certificates()
        remind_of_expiring_certificates()
    return Mail.objects.count() - before


def test_mail_goes_out_30_7_and_1_days_before_once_each(cast, shop, owner, outsider):
    end = expiring(cast, shop, 40)

    mailed_on = [days for days in range(35, -3, -1) if mails_at(end - timedelta(days=days, minutes=-5))]

    assert mailed_on == [30, 7, 1]
    assert sorted(mail.recipients[0] for mail in Mail.objects.all()) == sorted(
        ["fiscal@example.com", owner.user.email] * 3
    )
    assert url("certificate", shop.profile.pk) in Mail.objects.first().text


def test_a_late_start_sends_one_reminder_and_a_renewal_ends_them(cast, shop):
    end = expiring(cast, shop, 5)
    assert mails_at(timezone.now()) == 1

    expiring(cast, shop, 365)
    assert mails_at(end - timedelta(hours=3)) == 0
