"""Faults that the control API arms and requests spend."""

import re
import threading
from dataclasses import dataclass, replace
from typing import Any

from . import arguments
from .identifiers import same_owner
from .journal import Call
from .states import AUTHORIZERS
from .web import BadRequest

SERVICES = ("authorization", "query", "status", "event", "voiding", "distribution", "nfse", "home")
KINDS = ("lose_reply", "drop_request", "unavailable", "garbage", "delay", "reject")
FIELDS = ("service", "fault", "count", "cnpj", "code", "seconds", "authorizer")
DEFAULT_DELAY = 60


@dataclass
class Fault:
    service: str
    fault: str
    count: int | None = None  # None lasts until cleared
    cnpj: str | None = None
    code: str | None = None
    seconds: float = DEFAULT_DELAY
    authorizer: str | None = None

    @classmethod
    def read(cls, data: dict[str, Any]) -> Fault:
        fault = cls(
            arguments.choice(data.get("service"), "service", SERVICES),
            arguments.choice(data.get("fault"), "fault", KINDS),
        )
        if (count := data.get("count")) is not None:
            fault.count = arguments.whole_number(count, "count", 1, 10**9)
        if (cnpj := data.get("cnpj")) is not None:
            fault.cnpj = arguments.taxpayer(cnpj)
        if (authorizer := data.get("authorizer")) is not None:
            fault.authorizer = arguments.choice(authorizer, "authorizer", AUTHORIZERS)
        if (code := data.get("code")) is not None:
            if not re.fullmatch(r"E?[0-9]{1,4}" if fault.service == "nfse" else r"[0-9]{3,4}", str(code)):
                raise BadRequest(f"code must be a status code such as 225 (E0014 for nfse), not {code!r}")
            fault.code = str(code)
        if (seconds := data.get("seconds")) is not None:
            if type(seconds) not in (int, float) or not 0 <= seconds <= 86400:
                raise BadRequest(f"seconds must be a number from 0 to 86400, not {seconds!r}")
            fault.seconds = seconds
        return fault

    def hits(self, call: Call) -> bool:
        if self.count == 0 or self.authorizer not in (None, call.authorizer):
            return False
        if not (call.home if self.service == "home" else self.service == call.service):
            return False
        if self.fault == "reject" and not call.rejectable:
            return False
        if self.cnpj is None:
            return True
        return self.cnpj == call.cnpj if call.cnpj else same_owner(self.cnpj, call.certificate_cnpj)


class Faults:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._armed: list[Fault] = []

    def add(self, fault: Fault) -> None:
        with self._lock:
            self._armed.append(fault)

    def clear(self) -> None:
        with self._lock:
            self._armed = []

    def armed(self) -> list[Fault]:
        with self._lock:
            return [replace(fault) for fault in self._armed if fault.count != 0]

    @property
    def home_is_down(self) -> bool:
        """True from a `home` fault until the faults are cleared, even once its count is spent."""
        return any(fault.service == "home" for fault in self._armed)

    def take(self, call: Call) -> tuple[float, Fault | None]:
        """The seconds to wait, and the oldest fault that hits the call.

        A delay without a count is plain latency, and so leaves room for another fault.
        """
        latency = 0.0
        with self._lock:
            for fault in self._armed:
                if not fault.hits(call):
                    continue
                if fault.fault == "delay":
                    latency = max(latency, fault.seconds)
                    if fault.count is None:
                        continue
                if fault.count is not None:
                    fault.count -= 1
                return latency, fault
        return latency, None
