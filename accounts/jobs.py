from typing import Any

from accounts.alarm_mail import mail_alarms
from accounts.companies.reminders import remind_of_expiring_certificates
from accounts.idempotency.keys import forget_old_keys
from accounts.outbox.delivery import DELIVERIES
from accounts.outbox.mail import MAIL
from accounts.outbox.schedule import forget_old_outbox
from accounts.requests import forget_old_refusals
from accounts.throttling import forget_old_tallies
from accounts.work.jobs import Job, Sweep

JOBS: list[Job[Any]] = [DELIVERIES, MAIL]
SWEEPS = [
    Sweep(mail_alarms, minutes=1),
    Sweep(forget_old_tallies, minutes=60),
    Sweep(forget_old_outbox, minutes=60),
    Sweep(forget_old_refusals, minutes=60),
    Sweep(forget_old_keys, minutes=60),
    Sweep(remind_of_expiring_certificates, minutes=60),
]
