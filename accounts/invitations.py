"""How people join and leave an account. Bad values raise Django's ValidationError."""

import hashlib
import secrets
from datetime import timedelta

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.audit import audit
from accounts.models import Account, Invitation, User
from accounts.outbox.mail import is_address, queue_mail

VALID_FOR = timedelta(days=7)
# So that nobody can use the installation to flood a mailbox, or many.
HOURLY_FOR_ADDRESS, HOURLY_FOR_ACCOUNT = 5, 100
LONGEST_ADDRESS = 150  # it becomes the username


class InvitationSpent(Exception):
    """It was used, withdrawn or expired while its page was open."""


def _hash(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def open_invitations() -> QuerySet[Invitation]:
    unused = Invitation.objects.filter(accepted_at=None, expires_at__gt=timezone.now())
    return unused.exclude(account__active=False)


def find_invitation(token: str) -> Invitation | None:
    return open_invitations().filter(token_hash=_hash(token)).select_related("account").first()


@transaction.atomic
def invite(account: Account | None, email: str, invited_by: User | None = None) -> str:
    """Mail a link, and answer it. It replaces earlier ones. With no account, accepting makes a new one."""
    email = email.strip().lower()
    if not is_address(email) or len(email) > LONGEST_ADDRESS:
        raise ValidationError(_("Enter an e-mail address, such as name@example.com."), "invalid")
    if account and account.users.filter(username=email, is_active=True).exists():
        raise ValidationError(_("This person is already in the account."), "member")
    now = timezone.now()
    recent = Invitation.objects.filter(account=account, created_at__gt=now - timedelta(hours=1))
    if recent.filter(email=email).count() >= HOURLY_FOR_ADDRESS or recent.count() >= HOURLY_FOR_ACCOUNT:
        raise ValidationError(_("Too many invitations have been sent. Try again in an hour."), "too_many")
    open_invitations().filter(account=account, email=email).update(expires_at=now)
    token = secrets.token_urlsafe(32)
    invitation = Invitation.objects.create(
        account=account,
        email=email,
        token_hash=_hash(token),
        invited_by=invited_by,
        expires_at=now + VALID_FOR,
    )
    link = settings.PUBLIC_URL + reverse("portal:invitation", args=[token])
    text = render_to_string("registration/invitation.txt", {"invitation": invitation, "link": link})
    queue_mail([email], _("Your invitation to Carimbo"), text, subject=f"invitation:{invitation.pk}")
    audit(invited_by, "invitation.sent", invitation)
    return link


@transaction.atomic
def invite_client(name: str, email: str, invited_by: User | None = None) -> tuple[Account, str]:
    """A new account, and the link mailed to its first person."""
    if User.objects.filter(username=email.strip().lower()).exists():
        raise ValidationError(_("Someone already signs in with this address. Use another."), "taken")
    account = Account(name=" ".join(name.split()))
    account.full_clean()
    account.save()
    audit(invited_by, "account.created", account)
    return account, invite(account, email, invited_by)


def invitee(invitation: Invitation) -> User | None:
    """An unsaved person, or one who once left this account. None when the address belongs to someone else."""
    user = User.objects.filter(username=invitation.email).first()
    if user is None:
        return User(username=invitation.email, email=invitation.email)
    returning = invitation.account_id and user.account_id == invitation.account_id
    return user if returning and not (user.is_active or user.is_staff) else None


@transaction.atomic
def accept(invitation: Invitation, name: str, password: str, account_name: str = "") -> User:
    user = invitee(invitation)
    if user is None or not open_invitations().filter(pk=invitation.pk).update(accepted_at=timezone.now()):
        raise InvitationSpent
    user.account = invitation.account or Account.objects.create(name=account_name)
    user.first_name, user.is_active = name, True
    user.set_password(password)
    user.save()
    audit(user, "invitation.accepted", invitation)
    return user


@transaction.atomic
def withdraw(invitation: Invitation, by: User) -> None:
    open_invitations().filter(pk=invitation.pk).update(expires_at=timezone.now())
    audit(by, "invitation.withdrawn", invitation)


@transaction.atomic
def remove_member(user: User, by: User) -> None:
    """Their sessions end, and so do the invitations that could let them back in."""
    user.is_active = False
    user.set_unusable_password()
    user.save(update_fields=["is_active", "password"])
    open_invitations().filter(invited_by=user).update(expires_at=timezone.now())
    audit(by, "user.removed", user)
