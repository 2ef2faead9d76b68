import pytest
from cryptography.fernet import Fernet, InvalidToken
from django.core.management import call_command
from django.db import connection

from accounts.credentials import find_credential, revoke
from accounts.models import Certificate, Credential, Profile, RefusedRequest
from accounts.requests import forget_old_refusals, redacted


@pytest.mark.parametrize("kind", Credential.Kind)
def test_a_secret_is_recognized_for_its_own_kind_until_revoked_and_never_stored(shop, kind):
    credential, secret = shop.credential(kind)
    with connection.cursor() as cursor:
        cursor.execute("SELECT * FROM accounts_credential")
        assert secret not in str(cursor.fetchall())

    assert find_credential(secret, kind) == credential
    assert find_credential(secret, *(other for other in Credential.Kind if other != kind)) is None
    revoke(credential)
    assert find_credential(secret, kind) is None


def test_an_api_key_shows_its_environment(shop):
    assert shop.credential("native")[1].startswith("cb_test_")
    assert shop.credential("native", "production")[1].startswith("cb_live_")


def test_after_a_rotation_the_old_key_can_be_dropped(shop, settings):
    shop.set(csc="SEGREDO")
    token, pem, new = shop.focus_token, shop.profile.certificate.pem, Fernet.generate_key().decode()
    old = settings.ENCRYPTION_KEYS
    settings.ENCRYPTION_KEYS = [new]
    with pytest.raises(InvalidToken):
        Certificate.objects.get()

    settings.ENCRYPTION_KEYS = [new, *old]
    call_command("rotate_encryption")
    settings.ENCRYPTION_KEYS = [new]

    assert (Certificate.objects.get().pem, shop.focus_token) == (pem, token)
    assert Profile.objects.get(pk=shop.profile.pk).csc == "SEGREDO"


def test_a_redacted_copy_masks_secrets_and_holds_only_storable_text():
    body = {"senha_certificado": "x", "infRespTec": {"CSRT": "x"}, "itens": [{"nome": "a\0b\ud800"}]}

    assert redacted(body) == {
        "senha_certificado": "***",
        "infRespTec": {"CSRT": "***"},
        "itens": [{"nome": "ab?"}],
    }


def test_refusals_are_kept_for_30_days(shop, clock):
    RefusedRequest.objects.create(account=shop.account, status=422)
    kept = []
    for days in (29, 2):
        clock.skip(days=days)
        forget_old_refusals()
        kept.append(RefusedRequest.objects.count())

    assert kept == [1, 0]
