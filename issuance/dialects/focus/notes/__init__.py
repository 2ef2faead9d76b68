"""Focus NFe's flat NF-e and NFC-e bodies, to and from the official layout."""

from issuance.dialects.focus.notes.description import describe_note
from issuance.dialects.focus.notes.reader import read_correction, read_note, read_tree

__all__ = ["describe_note", "read_correction", "read_note", "read_tree"]
