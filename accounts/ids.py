"""Row ids that are known before the insert."""

import os
import time
from datetime import datetime
from uuid import UUID


def new_id() -> UUID:
    """Microseconds, then chance: ids sort by creation, so new rows stay together in an index."""
    return UUID(bytes=(time.time_ns() // 1000).to_bytes(7) + os.urandom(9))


def first_id_at(moment: datetime) -> UUID:
    """Ids begin with the time, so the primary key serves as an index of dates."""
    return UUID(bytes=int(moment.timestamp() * 10**6).to_bytes(7) + bytes(9))


def parse_id(text: str, prefix: str) -> UUID | None:
    """The id inside `prefix_<32 hex digits>`."""
    start, _, digits = text.partition("_")
    try:
        return UUID(hex=digits) if start == prefix and len(digits) == 32 else None
    except ValueError:
        return None
