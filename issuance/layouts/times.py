"""Dates and times as callers send them, and the zone in which each state writes them."""

import re
from datetime import date, datetime, time, tzinfo
from zoneinfo import ZoneInfo

BRASILIA = ZoneInfo("America/Sao_Paulo")
# The capital's zone, for the states that do not keep Brasília's time.
_ZONES = {
    "AC": ZoneInfo("America/Rio_Branco"),
    "AM": ZoneInfo("America/Manaus"),
    "MS": ZoneInfo("America/Campo_Grande"),
    "MT": ZoneInfo("America/Cuiaba"),
    "RO": ZoneInfo("America/Porto_Velho"),
    "RR": ZoneInfo("America/Boa_Vista"),
}
_DAY_FIRST = re.compile(r"^(\d\d)/(\d\d)/(\d{4})")
_SPACED_OFFSET = re.compile(r" (?=[+-]\d\d:?\d\d$)")
_YEARS = range(2000, 2100)  # all that the layouts take


def zone_of(state: str) -> ZoneInfo:
    return _ZONES.get(state, BRASILIA)


def parse_timestamp(value: object, zone: tzinfo) -> datetime:
    """The instant in `zone`, to the second. Raises ValueError with a Portuguese predicate.

    A time without an offset is local to `zone`. A date alone means now if it is today, otherwise midnight.
    """
    moment = _parse(value)
    if not isinstance(moment, datetime):
        now = datetime.now(zone)
        moment = now if moment == now.date() else datetime.combine(moment, time())
    moment = moment.astimezone(zone) if moment.tzinfo else moment.replace(tzinfo=zone)
    return moment.replace(microsecond=0)


def parse_date(value: object) -> date:
    """The day as written: clients send due dates as midnight UTC, which is the day before in Brazil."""
    moment = _parse(value)
    return moment.date() if isinstance(moment, datetime) else moment


def _parse(value: object) -> date:
    if isinstance(value, str):
        text = _SPACED_OFFSET.sub("", _DAY_FIRST.sub(r"\3-\2-\1", value.strip().upper()))
        try:
            value = date.fromisoformat(text) if len(text) <= 10 else datetime.fromisoformat(text)
        except ValueError:
            value = None
    if not isinstance(value, date):
        raise ValueError("deve ser uma data válida, como 2027-01-31 ou 2027-01-31T14:30:00-03:00")
    if value.year not in _YEARS:
        raise ValueError("deve ser uma data entre os anos 2000 e 2099")
    return value
