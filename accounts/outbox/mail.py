"""Mail is a row first. A job sends it through EMAIL_URL, at least once to each recipient."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from email.utils import parseaddr
from smtplib import SMTPDataError, SMTPRecipientsRefused
from typing import Any, NamedTuple

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.mail import EmailMessage, mailers
from django.core.validators import EmailValidator
from django.db import transaction
from django.db.models import Q
from django.utils import timezone
from django.utils.encoding import force_str
from django.utils.translation import gettext as _

from accounts.alarms import raise_alarm
from accounts.database import release_connection
from accounts.models import Mail, Profile
from accounts.outbox import schedule
from accounts.requests import storable
from accounts.work.jobs import Job

MOST_RECIPIENTS = 10
ALARMS = "alarms"  # the subject of the operators' own mail
# Without quoted names, address literals and encoded words, which mail programs read each in its own way.
PLAIN_ADDRESS = re.compile(r"(?!.*=\?)[!#-?A-~]{1,64}@[\w.-]{1,189}")


class Attachment(NamedTuple):
    name: str
    content: bytes
    content_type: str


# Files are made when the message is sent, by the function that the row names. Each app adds its own.
ATTACHERS: dict[str, Callable[[Mail], list[Attachment]]] = {}


def is_address(text: object) -> bool:
    if not isinstance(text, str) or not PLAIN_ADDRESS.fullmatch(text):
        return False
    try:
        EmailValidator(allowlist=[])(text)
        text.rpartition("@")[2].encode("idna")
    except ValidationError, UnicodeError:
        return False
    return True


def checked_addresses(given: Iterable[object]) -> list[str]:
    """Trimmed, and each once. The error's code is `required`, `invalid` or `too_many`."""
    addresses: dict[str, str] = {}
    for each in given:
        address = str(each).strip()
        if not is_address(address):
            shown = {"address": storable(address, 100)}
            raise ValidationError(_("Not a valid e-mail address: %(address)s"), "invalid", shown)
        addresses.setdefault(address.lower(), address)
        if len(addresses) > MOST_RECIPIENTS:
            most = {"most": MOST_RECIPIENTS}
            raise ValidationError(_("Enter at most %(most)s e-mail addresses."), "too_many", most)
    if not addresses:
        raise ValidationError(_("Enter at least one e-mail address."), "required")
    return list(addresses.values())


def queue_mail(
    recipients: Iterable[object],
    title: str,
    text: str,
    *,
    profile: Profile | None = None,
    subject: object = "",
    sender_name: str = "",
    reply_to: str = "",
    attacher: str = "",
    attacher_options: dict[str, Any] | None = None,
) -> Mail:
    """Call inside the transaction that causes it. `subject` is the id of what it is about."""
    return Mail.objects.create(
        profile=profile,
        subject=str(subject),
        recipients=checked_addresses(recipients),
        title=_header_text(title, 200),
        text=text,
        sender_name=_header_text(sender_name, 60),
        reply_to=reply_to if is_address(reply_to) else "",
        attacher=attacher,
        attacher_options=attacher_options or {},
        due_at=timezone.now(),
    )


def _header_text(text: str, longest: int) -> str:
    """One line, in which nothing passes for an encoded word."""
    printable = "".join(each if each.isprintable() else " " for each in text)
    return " ".join(printable.replace("=?", "= ?").split())[:longest]


def send(mail: Mail) -> None:
    mail.save_held(try_count=mail.try_count + 1)
    try:
        error = _send_to_each(mail, _compose(mail))
    except (OSError, ValueError) as trouble:  # SMTP's errors, or a bad EMAIL_FROM
        error = storable(f"{type(trouble).__name__}: {trouble}")
    owed = len(mail.outcomes) < len(mail.recipients)
    if owed and (again := schedule.next_try(mail.try_count)):
        mail.release(again, error=error)
    else:
        _finish(mail, error)


@transaction.atomic
def _finish(mail: Mail, error: str) -> None:
    sent = "" in mail.outcomes.values()
    schedule.finish(mail, sent, error=error)
    if not sent or len(mail.outcomes) < len(mail.recipients):
        # One open alarm for each company, so that a mail server's outage does not raise thousands.
        text = (
            f"O e-mail “{mail.title}” não foi entregue. Veja o motivo, e se há outros, na lista de e-mails."
        )
        raise_alarm("mail_failed", f"mail:{mail.profile_id or 'installation'}", mail.profile, text)


def _compose(mail: Mail) -> EmailMessage:
    name, address = parseaddr(settings.DEFAULT_FROM_EMAIL)
    quoted = re.sub(r'(["\\])', r"\\\1", mail.sender_name or name)
    message = EmailMessage(
        mail.title,
        mail.text,
        f'"{quoted}" <{address}>' if quoted else address,
        reply_to=[mail.reply_to] if mail.reply_to else [],
        headers={
            "To": ", ".join(mail.recipients),
            # The same in every try, so that a mailbox can drop a repeat.
            "Message-ID": f"<{mail.pk.hex}@{address.rpartition('@')[2]}>",
            "Auto-Submitted": "auto-generated",
        },
    )
    for attachment in ATTACHERS[mail.attacher](mail) if mail.attacher else []:
        message.attach(*attachment)
    return message


def _send_to_each(mail: Mail, message: EmailMessage) -> str:
    """An envelope for each address, since a server that takes one of several hides the rest's refusals."""
    error = ""
    server = mailers.default
    try:
        for address in [each for each in mail.recipients if each not in mail.outcomes]:
            release_connection()
            server.open()
            message.to = [address]
            try:
                server.send_messages([message])
                outcome = ""
            except (SMTPRecipientsRefused, SMTPDataError) as refusal:
                code, words = _reply(refusal)
                outcome = error = storable(f"{address}: {code} {words}")
                if code < 500:
                    continue
            mail.save_held(outcomes=mail.outcomes | {address: outcome})
    finally:
        with suppress(OSError):
            server.close()
    return error


def _reply(refusal: SMTPRecipientsRefused | SMTPDataError) -> tuple[int, str]:
    if isinstance(refusal, SMTPDataError):
        return refusal.smtp_code, force_str(refusal.smtp_error, errors="replace")
    [(code, words)] = refusal.recipients.values()
    return code, words.decode(errors="replace")


MAIL = Job(
    Mail.objects.all,
    send,
    threads=4,
    lanes={"profile_id": 2},
    spared=Q(profile__environment="homologation") | Q(subject=ALARMS),
)
