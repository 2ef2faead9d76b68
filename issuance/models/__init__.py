from issuance.models.acbr import AcbrBatch, StatusReading
from issuance.models.authorities import Block, Budget, Health
from issuance.models.batches import Batch, BatchRow
from issuance.models.documents import Attempt, Dialect, Document, Exchange, HistoryEntry, Reference, Status
from issuance.models.events import Event, Outcome
from issuance.models.imports import ZipImport
from issuance.models.numbering import Counter, Jump, Number, Voiding
from issuance.models.printouts import Printout

__all__ = [
    "AcbrBatch",
    "Attempt",
    "Batch",
    "BatchRow",
    "Block",
    "Budget",
    "Counter",
    "Dialect",
    "Document",
    "Event",
    "Exchange",
    "Health",
    "HistoryEntry",
    "Jump",
    "Number",
    "Outcome",
    "Printout",
    "Reference",
    "Status",
    "StatusReading",
    "Voiding",
    "ZipImport",
]
