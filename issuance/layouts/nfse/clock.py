"""Sefin refuses a time that is ahead of its own clock (E0008), and its servers lag."""

from datetime import datetime, timedelta, timezone

# Other offsets are reported to be misread, so every state writes this one.
SEFIN_ZONE = timezone(timedelta(hours=-3))
MARGIN = timedelta(seconds=10)
MARGIN_AFTER_REFUSAL = timedelta(seconds=60)
CALLER_CLOCK_TOLERANCE = timedelta(minutes=5)


def backdate(moment: datetime, margin: timedelta = MARGIN) -> datetime:
    """Never past midnight: today's competence would then follow the day of issue (E0015)."""
    moment = moment.astimezone(SEFIN_ZONE).replace(microsecond=0)
    return max(moment - margin, moment.replace(hour=0, minute=0, second=0))
