from datetime import timedelta
from io import StringIO

import pytest
from django.contrib.sessions.models import Session
from django.core.management import CommandError, call_command

from accounts.invitations import invite
from accounts.models import Account, Mail, User
from tests.portal.visitor import PASSWORD, Visitor, mailed_link, member_of, url

NEW = {"password": "outra senha boa", "again": "outra senha boa"}


def signs_in(username, password):
    return Visitor().open("/").submit(username=username, password=password).path == url("home")


def test_the_command_invites_a_new_client_whose_link_works_once(database):
    printed = StringIO()
    call_command("invite", " Nova@Example.com", "--new-account", "Cliente Novo", stdout=printed)
    link = mailed_link("nova@example.com")
    assert link in printed.getvalue()
    first, second = Visitor().open(link), Visitor().open(link)

    assert first.submit(name="Pessoa", password="123", again="124").errors.keys() == {"password", "again"}
    assert "Add your first company" in first.submit(**NEW).text

    assert second.submit(name="Outra", password=PASSWORD, again=PASSWORD).status == 404
    assert User.objects.get().account.name == "Cliente Novo"
    assert signs_in("NOVA@example.com", NEW["password"])


@pytest.mark.parametrize("arguments", [("x", "--new-account", "A"), ("a@example.com", "--account", "9")])
def test_a_bad_command_leaves_no_account(database, arguments):
    with pytest.raises(CommandError):
        call_command("invite", *arguments)
    assert not Account.objects.exists()


def test_an_invitation_ends_when_replaced_withdrawn_or_old(owner, clock):
    def invited(address):
        owner.open(url("people")).submit("Send", email=address)
        return mailed_link(address)

    replaced, withdrawn = invited("a@example.com"), invited("a@example.com")
    assert [Visitor().open(link).status for link in (replaced, withdrawn)] == [404, 200]
    owner.submit("Withdraw")
    old = invited("b@example.com")
    assert [Visitor().open(link).status for link in (withdrawn, old)] == [404, 200]
    clock.traveller.shift(timedelta(days=7, minutes=1))
    assert Visitor().open(old).status == 404


def test_an_invitation_neither_reveals_nor_takes_over_another_accounts_person(owner, outsider):
    stranger = member_of(outsider.account)

    assert not owner.open(url("people")).submit("Send", email=stranger.email).errors
    assert Visitor().open(mailed_link(stranger.email)).status == 409


def test_one_address_cannot_be_flooded(owner):
    for _ in range(6):
        owner.open(url("people")).submit("Send", email="a@example.com")
        Visitor().open(url("forgot-password")).submit(email=owner.user.email)

    assert "Too many" in owner.errors["email"]
    assert Mail.objects.count() == 5 + 3


def test_a_removed_colleague_is_out_at_once_with_their_invitations(owner, shop):
    colleague = Visitor(member_of(shop.account, "colega"))
    invite(shop.account, "amigo@example.com", colleague.user)

    owner.open(url("remove-person", colleague.user.pk)).submit()

    assert colleague.open(url("home")).path == url("sign-in")
    assert Visitor().open(mailed_link("amigo@example.com")).status == 404
    assert owner.open(url("remove-person", owner.user.pk)).status == 404
    invite(shop.account, colleague.user.email)
    assert Visitor().open(mailed_link(colleague.user.email)).submit(name="Colega", **NEW).path == url("home")


def test_sign_up_is_closed_until_the_operator_opens_it(database, settings):
    assert Visitor().open(url("sign-up")).status == 404
    settings.OPEN_SIGN_UP = True

    Visitor().open(url("sign-up")).submit(email="a@example.com")
    assert not Account.objects.exists()
    Visitor().open(mailed_link("a@example.com")).submit(name="Pessoa", account_name="Negócio", **NEW)

    assert User.objects.get().account.name == "Negócio"


def test_a_reset_link_works_once_ends_other_sessions_and_stays_out_of_the_session(owner):
    unknown = Visitor().open(url("forgot-password")).submit(email="ninguem@example.com")
    known = Visitor().open(url("forgot-password")).submit(email=owner.user.email.upper())
    assert known.text == unknown.text
    link = mailed_link(owner.user.email)

    known.open(link)
    assert not any(link.rpartition("/")[2] in str(each.get_decoded()) for each in Session.objects.all())
    known.submit(**NEW)

    assert Visitor().open(link).status == 404
    assert owner.open(url("home")).path == url("sign-in")
    assert signs_in(owner.user.username, NEW["password"])


def test_a_reset_link_expires(owner, clock):
    Visitor().open(url("forgot-password")).submit(email=owner.user.email)
    clock.traveller.shift(timedelta(hours=2, minutes=1))

    assert Visitor().open(mailed_link(owner.user.email)).status == 404


def test_guessing_a_password_is_stopped_for_a_while(owner, clock):
    for _ in range(10):
        assert not signs_in(owner.user.username, "errada")

    assert not signs_in(owner.user.username, PASSWORD)
    clock.traveller.shift(timedelta(minutes=16))
    assert signs_in(owner.user.username, PASSWORD)


def test_changing_a_password_takes_the_current_one(owner):
    assert list(owner.open(url("change-password")).submit(current="errada", **NEW).errors) == ["current"]
    assert owner.submit(current=PASSWORD, **NEW).path == url("people")


def test_staff_go_to_the_admin_and_a_suspended_account_goes_nowhere(owner, shop):
    staff = User.objects.create_user("suporte", is_staff=True)
    Account.objects.update(active=False)

    assert Visitor(staff).client.get(url("home")).url == "/admin/"
    assert owner.open(url("issued")).status == 403


def test_the_browser_chooses_the_language(owner):
    assert Visitor(owner.user, "pt-BR").open("/").texts("//h1") == ["Empresas"]
    assert owner.open("/conta").texts("//h1") == ["Companies"]
