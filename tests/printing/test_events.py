import pytest

from issuance.layouts.printing import Options, PrintError, correction_letter, event_receipt
from tests.printing.documents import KEY, event, logo, note, pages, service_cancellation, voiding, words
from tests.shared_files import reference_file


def test_a_correction_letter_takes_its_issuer_from_the_note():
    letter = event(110110, xCorrecao="Correção do endereço de entrega")
    text = words(correction_letter(letter, note(), Options(logo())))
    assert all(
        shown in text for shown in ("Padaria Açúcar Ltda", "Correção do endereço", "12.ABC.345/01DE-35")
    )
    assert "SEM VALOR" not in text
    assert "Correção do endereço" in words(correction_letter(letter, None))


@pytest.mark.parametrize(
    ("xml", "shown"),
    [
        (
            event(110111, 155, descEvento="Cancelamento", nProt=1352, xJust="Erro de digitação"),
            ["Cancelamento", "NF-e nº 123, série 1", "Erro de digitação", "Protocolo 135270000000002"],
        ),
        (event(110112, chNFeRef=KEY), ["Cancelamento por substituição", f"Nota substituta {KEY}"]),
        (event(110110, xCorrecao="Texto longo. " * 76), ["Carta de correção"]),
        (event(210200, 596, descEvento="x"), ["Confirmação da operação", "SEM REGISTRO", "SEM VALOR FISCAL"]),
        (voiding(), ["Inutilização", "NFC-e, série 2", "7 a 9", "135270000000003", "SEM VALOR FISCAL"]),
        (service_cancellation(), ["Cancelamento de NFS-e", "NFS-e nº 42", "Valor informado errado"]),
    ],
    ids=["cancellation", "substitution", "correction", "refused", "voiding", "nfse"],
)
def test_an_event_or_voiding_has_a_receipt_of_one_page(xml, shown):
    pdf = event_receipt(xml, note(), Options(logo()))
    text = words(pdf)
    assert [phrase for phrase in [*shown, "Padaria Açúcar Ltda"] if phrase not in text] == []
    assert (len(pages(pdf)), "SEM VALOR FISCAL" in text) == (1, "SEM VALOR FISCAL" in shown)


@pytest.mark.parametrize("printer", [correction_letter, event_receipt])
def test_a_note_is_not_an_event(printer):
    with pytest.raises(PrintError, match="não é um"):
        printer(note(), None)


def test_real_events_print():
    def sample(kind):
        return reference_file(f"sefaz/samples/procEventoNFe-{kind}-signed.xml").read_bytes()

    assert "Registrado na SEFAZ" in words(correction_letter(sample(110110), None))
    assert "Ciência da operação" in words(event_receipt(sample(210210)))
