"""The NF-e and NFC-e layout, version 4.00."""

from issuance.layouts.nfe.correction import correct
from issuance.layouts.nfe.documents import read, summarize, with_protocol
from issuance.layouts.nfe.draft import NoteDraft, preview, reopen
from issuance.layouts.nfe.preparation import prepare

__all__ = ["NoteDraft", "correct", "prepare", "preview", "read", "reopen", "summarize", "with_protocol"]
