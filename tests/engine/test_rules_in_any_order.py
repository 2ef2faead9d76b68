"""Hypothesis drives the three dialects in any order, against a model of the reference and key rules."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta

from django.utils import timezone
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from accounts.idempotency.keys import forget_old_keys
from accounts.work.jobs import finish_running
from tests.acbr.client import Acbr, note
from tests.bodies import focus_note
from tests.focus.client import Focus
from tests.native.client import Native, invoice

REFERENCES = st.sampled_from(["a", "b"])
FATES = st.sampled_from(["authorized", "rejected", "lose_reply", "drop_request"])
REASON = {"justificativa": "Venda desfeita a pedido do cliente"}


@dataclass
class Snapshot:
    body: dict
    status: int
    content: bytes
    at: datetime = field(default_factory=timezone.now)


class Rules(RuleBasedStateMachine):
    def __init__(self, cast, authority, clock):
        super().__init__()
        self.authority, self.clock, self.company = authority, clock, cast.company()
        self.focus, self.native = Focus(self.company.focus_token), Native(self.company)
        self.states = {}  # (dialect, reference) -> "authorized", "rejected" or "cancelled"
        self.ids = {}
        self.snapshots = {"k1": [], "k2": []}
        self.unnamed = 0  # authorized invoices that have no reference

    def meet(self, service, fate, request):
        if fate == "rejected":
            self.authority.fault(service, "reject", code="E0312" if service == "nfse" else 778, count=1)
        elif fate != "authorized":
            self.authority.fault(service, fate, count=1)
        response = request()
        finish_running()
        self.authority.clear_faults()
        return response

    @rule(ref=REFERENCES, fate=FATES, valid=st.booleans())
    def post_through_focus(self, ref, fate, valid):
        body = focus_note(self.company.tax_id, **({} if valid else {"natureza_operacao": None}))
        response = self.meet("authorization", fate, lambda: self.focus.post("/v2/nfe", body, ref=ref))

        if self.states.get(("focus", ref)) in ("authorized", "cancelled"):
            assert (response.status_code, response.json()["codigo"]) == (422, "already_processed")
        elif not valid:
            assert (response.status_code, response.json()["codigo"]) == (422, "erro_validacao_schema")
        else:
            assert response.status_code == 202
            self.states["focus", ref] = "rejected" if fate == "rejected" else "authorized"

    @rule(ref=REFERENCES)
    def cancel_through_focus(self, ref):
        response = self.focus.delete(f"/v2/nfe/{ref}", REASON)

        state = self.states.get(("focus", ref))
        assert response.status_code == {None: 404, "rejected": 422}.get(state, 200)
        if response.json().get("status") == "cancelado":  # SEFAZ refuses it after some days
            self.states["focus", ref] = "cancelled"

    @rule(ref=REFERENCES, fate=FATES, kind=st.sampled_from(["nfe", "nfce"]))
    def post_through_acbr(self, ref, fate, kind):
        body = note(self.company, kind=kind, reference=ref, series=2)
        response = self.meet("authorization", fate, lambda: Acbr(self.company).post(f"/{kind}", body))

        if ("acbr", ref) not in self.states:
            self.states["acbr", ref] = "rejected" if fate == "rejected" else "authorized"
            self.ids["acbr", ref] = (kind, response.json()["id"])
        first_kind, first_id = self.ids["acbr", ref]
        if kind == first_kind:
            status = {"authorized": "autorizado", "rejected": "rejeitado"}[self.states["acbr", ref]]
            assert (response.status_code, response.json()["id"], response.json()["status"]) == (
                200,
                first_id,
                status,
            )
        else:
            assert response.status_code == 400

    @rule(
        ref=st.none() | REFERENCES,
        key=st.sampled_from([None, "k1", "k2"]),
        amount=st.sampled_from([1, 2]),
        fate=FATES,
    )
    def post_natively(self, ref, key, amount, fate):
        body = invoice(self.company, valor=amount, **({"referencia": ref} if ref else {}))
        response = self.meet("nfse", fate, lambda: self.native.post("/v1/nfse", body, key=key))

        kept = self.snapshots.get(key, [])
        if same := [each for each in kept if each.body == body]:
            assert (response.status_code, response.content) == (same[0].status, same[0].content)
            assert response["Idempotent-Replayed"] == "true"
        elif kept and timezone.now() < kept[-1].at + timedelta(hours=24):
            assert (response.status_code, response.json()["codigo"]) == (409, "idempotencia_conflito")
        elif ("native", ref) in self.states:
            assert (response.status_code, response.json()["codigo"]) == (409, "referencia_duplicada")
        else:
            assert response.status_code == (422 if fate == "rejected" else 201)
            kept.append(Snapshot(body, response.status_code, response.content))
            if ref:
                self.states["native", ref] = "rejected" if fate == "rejected" else "authorized"
            else:
                self.unnamed += fate != "rejected"

    @rule(hours=st.sampled_from([5, 25, 31 * 24]))
    def let_time_pass(self, hours):
        self.clock.skip(hours=hours)
        forget_old_keys()
        for kept in self.snapshots.values():
            kept[:] = [each for each in kept if each.at > timezone.now() - timedelta(days=30)]

    @invariant()
    def the_authority_holds_one_note_for_each_sale(self):
        held = [row["status"] for row in self.authority.documents(self.company)]
        expected = [state for state in self.states.values() if state != "rejected"] + [
            "authorized"
        ] * self.unnamed
        assert sorted(held) == sorted(expected)

    @invariant()
    def focus_tells_each_references_state(self):
        names = {
            "authorized": "autorizado",
            "rejected": "erro_autorizacao",
            "cancelled": "cancelado",
            None: None,
        }
        for ref in "ab":
            assert (
                self.focus.get(f"/v2/nfe/{ref}").json().get("status")
                == names[self.states.get(("focus", ref))]
            )


def test_references_and_keys_follow_their_rules_in_any_order(cast, authority, clock):
    def machine():
        clock.rewind()
        return Rules(cast, authority, clock)

    limits = settings(
        max_examples=20,
        stateful_step_count=20,
        deadline=None,
        derandomize=True,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(machine, settings=limits)
