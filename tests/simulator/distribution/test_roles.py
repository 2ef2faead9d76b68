import pytest

from fiscal_project.simulator.identifiers import check_digit

from .reader import AWARE, CONFIRMED, NOT_CARRIED_OUT, UNKNOWN

DAY = 24 * 60
CORRECTION, CANCELLATION = "110110", "110111"


def sale(issuer, recipient, carrier=None, accountant=None):
    """A note that the simulator itself authorizes. Returns its key and protocol."""
    tree = issuer.tree

    def with_parties(*arguments):
        groups = {}
        for tag, group in tree(*arguments).items():
            if tag == "det" and accountant:
                groups["autXML"] = {"CNPJ": accountant.cnpj}
            groups[tag] = group
        rest = {tag: value for tag, value in groups["dest"].items() if tag not in ("CPF", "CNPJ")}
        groups["dest"] = {"CNPJ": recipient.cnpj} | rest
        if carrier:
            groups["transp"] = {"modFrete": 0, "transporta": {"CNPJ": carrier.cnpj}}
        return groups

    issuer.tree = with_parties
    return issuer.authorize(issuer.note())


def test_each_party_of_an_authorized_note_receives_what_its_role_allows(new_reader):
    issuer, recipient, carrier, accountant, stranger = (new_reader() for _ in range(5))
    key, protocol = sale(issuer, recipient, carrier, accountant)
    assert [party.by_key(key).code for party in (issuer, stranger)] == [641, 640]
    assert [party.by_key(key).kinds for party in (recipient, carrier)] == [["resNFe"], ["nfeProc"]]
    issuer.correct(key)
    assert recipient.state_of()["max_nsu"] == 1
    assert recipient.manifest(key, AWARE) == 135
    issuer.correct(key, sequence=2)
    assert issuer.cancel(key, protocol).code == 135

    assert recipient.after(0).kinds == ["resNFe", "nfeProc", CORRECTION, CORRECTION, CANCELLATION]
    assert carrier.after(0).kinds == ["nfeProc", CORRECTION, CORRECTION, CANCELLATION]
    assert accountant.after(0).kinds == ["nfeProc", CORRECTION, AWARE, CORRECTION, CANCELLATION]
    assert issuer.after(0).kinds == [AWARE]
    assert (stranger.after(0).code, carrier.by_key(key).code) == (137, 653)


def test_a_carrier_that_is_also_the_recipient_must_manifest_first(reader, new_reader):
    sale(new_reader(), reader, carrier=reader)
    assert reader.after(0).kinds == ["resNFe"]


def test_a_key_that_is_unknown_mistyped_or_of_an_nfce_brings_nothing(reader):
    key = reader.note().key
    mistyped = key[:43] + str((int(key[43]) + 1) % 10)
    consumer, _ = reader.authorize(reader.nfce(qr=3))
    assert [reader.by_key(k).code for k in (key, mistyped, consumer)] == [217, 236, 618]


@pytest.mark.parametrize("kind", [AWARE, CONFIRMED, NOT_CARRIED_OUT])
def test_a_manifestation_brings_the_full_note_once_under_a_new_nsu(reader, kind):
    [key] = reader.offer("recipient", count=1)
    assert [reader.manifest(key, kind) for _ in range(2)] == [135, 573]
    assert reader.manifest(key, CONFIRMED, sequence=2) == 135
    assert reader.after(0).kinds == ["resNFe", "nfeProc"]
    assert reader.by_key(key).nsus == [2]


def test_denying_knowledge_releases_nothing_and_rules_out_awareness(reader):
    [key] = reader.offer("recipient", count=1)
    assert [reader.manifest(key, kind) for kind in (UNKNOWN, AWARE)] == [135, 655]
    assert reader.after(0).kinds == reader.by_key(key).kinds == ["resNFe"]


def test_only_the_recipient_of_a_known_note_manifests_and_in_sequence(reader):
    [carried], [received] = reader.offer("carrier", count=1), reader.offer("recipient", count=1)
    other = received[:25] + "9" * 9 + received[34:43]
    assert reader.manifest(carried, AWARE) == 575
    assert reader.manifest(other + check_digit(other), AWARE) == 494
    assert reader.manifest(received, AWARE, sequence=2) == 594
    assert reader.manifest(received, CONFIRMED, sequence=3) == 594


def test_awareness_has_ten_days_and_a_conclusion_ninety(reader, wait):
    [key] = reader.offer("recipient", count=1)
    wait(11 * DAY)
    assert [reader.manifest(key, kind) for kind in (AWARE, UNKNOWN)] == [596, 135]
    wait(80 * DAY)
    assert reader.manifest(key, CONFIRMED) == 596


def test_a_cancellation_reaches_a_recipient_that_has_only_the_summary(reader):
    [key] = reader.offer("recipient", count=1)
    reader.issuer_event(key, "correction")
    reader.issuer_event(key, "cancellation")
    assert [reader.manifest(key, kind) for kind in (AWARE, UNKNOWN, NOT_CARRIED_OUT)] == [650, 651, 135]
    assert reader.after(0).kinds == ["resNFe", CANCELLATION]
    assert "already cancelled" in reader.issuer_event(key, CANCELLATION, status=400)["error"]
