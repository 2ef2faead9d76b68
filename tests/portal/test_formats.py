from datetime import UTC, datetime
from decimal import Decimal

import pytest
from django.utils import translation

from accounts.audit import audit
from accounts.templatetags import brazil


@pytest.mark.parametrize("language", ["en", "pt-br"])
def test_formats_are_brazilian_in_every_language(language):
    with translation.override(language):
        assert brazil.reais(Decimal("1234567.5")) == "R$\xa01.234.567,50"
        assert brazil.reais(Decimal("-120")) == "R$\xa0-120,00"
        assert brazil.day_and_time(datetime(2027, 1, 2, 1, 30, tzinfo=UTC)) == "01/01/2027 22:30"
    assert brazil.tax_id("12ABC34501DE35") == "12.ABC.345/01DE-35"
    assert brazil.tax_id("11144477735") == "111.444.777-35"
    assert brazil.tax_id("AB-123") == "AB-123"
    assert brazil.access_key("3527011122") == "3527 0111 22"


def test_an_audit_entry_masks_secrets(shop):
    entry = audit(None, "company.changed", shop.profile, csc="ABC", series=2)
    entry.refresh_from_db()
    assert (entry.subject_type, entry.subject) == ("accounts.profile", str(shop.profile.pk))
    assert entry.detail == {"csc": "***", "series": 2}
