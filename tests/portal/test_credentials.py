import pytest
from django.contrib.sessions.models import Session

from accounts.credentials import find_credential
from accounts.models import AuditEntry, Credential
from tests.portal.visitor import url

SECRETS = "//*[contains(@class, 'secret')]/code"


def test_secrets_are_shown_once_and_kept_nowhere_else(owner, shop):
    owner.open(url("access", shop.profile.pk)).submit()
    focus, _client_id, acbr, native = owner.texts(SECRETS)

    assert "no-store" in owner.response["Cache-Control"]
    assert find_credential(focus, "focus").profile == shop.profile
    assert (
        find_credential(acbr, "acbr").environment
        == find_credential(native, "native").environment
        == "homologation"
    )
    elsewhere = [
        owner.reload().source,
        owner.open(url("access", shop.profile.pk)).source,
        str([each.get_decoded() for each in Session.objects.all()]),
        str(list(AuditEntry.objects.values())),
    ]
    assert not any(secret in text for secret in (focus, acbr, native) for text in elsewhere)
    assert Credential.objects.count() == 3


@pytest.mark.parametrize("kind", Credential.Kind.values)
@pytest.mark.parametrize("choice", ["keep", "revoke"])
def test_rotating_makes_a_twin_and_asks_what_becomes_of_the_old_one(owner, kind, choice):
    old_secret = owner.open(url("credentials")).submit(kind=kind).texts(SECRETS)[-1]
    old = find_credential(old_secret, kind)

    assert owner.open(url("rotate", old.pk)).submit().errors
    new = find_credential(owner.submit(old=choice).texts(SECRETS)[-1], kind)

    assert (new.environment, new.profile) == (old.environment, old.profile)
    assert bool(find_credential(old_secret, kind)) == (choice == "keep")


def test_revoking_asks_first(owner, shop):
    credential, secret = shop.credential("native")

    owner.open(url("revoke", credential.pk))
    assert find_credential(secret, "native")
    owner.submit()

    assert not find_credential(secret, "native")
