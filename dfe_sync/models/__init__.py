from dfe_sync.models.acbr import AcbrRun
from dfe_sync.models.documents import (
    DocumentKind,
    Feed,
    Form,
    Manifestation,
    Origin,
    Piece,
    Received,
    Role,
    Situation,
    Trust,
)
from dfe_sync.models.native import KeyList
from dfe_sync.models.requests import Chore, Lookup, LookupOutcome
from dfe_sync.models.sources import FileResult, Source, SourceFile, UploadedFile
from dfe_sync.models.streams import Gap, Pass, Service, Stream, Subscription

__all__ = [
    "AcbrRun",
    "Chore",
    "DocumentKind",
    "Feed",
    "FileResult",
    "Form",
    "Gap",
    "KeyList",
    "Lookup",
    "LookupOutcome",
    "Manifestation",
    "Origin",
    "Pass",
    "Piece",
    "Received",
    "Role",
    "Service",
    "Situation",
    "Source",
    "SourceFile",
    "Stream",
    "Subscription",
    "Trust",
    "UploadedFile",
]
