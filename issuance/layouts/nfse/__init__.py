"""The national service invoice: its DPS in layouts A and B, its cancellation, and the returned NFS-e."""

from issuance.layouts.nfse.drafts import ServiceDraft, preview, reopen
from issuance.layouts.nfse.events import seal_cancellation
from issuance.layouts.nfse.preparing import prepare
from issuance.layouts.nfse.reading import read
from issuance.layouts.nfse.regimes import AgreementCheck, assume_active
from issuance.layouts.nfse.sealing import configure

__all__ = [
    "AgreementCheck",
    "ServiceDraft",
    "assume_active",
    "configure",
    "prepare",
    "preview",
    "read",
    "reopen",
    "seal_cancellation",
]
