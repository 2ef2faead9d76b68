"""Why the engine would not do what it was asked. Messages are for the caller, in Portuguese."""

from dataclasses import dataclass
from datetime import datetime

from accounts import holds


class Refusal(Exception):
    pass


class ReferenceTaken(Refusal):
    """Another request made or reissued this reference first. Roll back, then look it up."""


@dataclass(frozen=True)
class Lack:
    code: str  # "disabled", "certificate", "certificate_expired", "csc", or the name of a field
    message: str


class NotReady(Refusal):
    def __init__(self, lacks: list[Lack]) -> None:
        super().__init__(" ".join(lack.message for lack in lacks))
        self.lacks = lacks


class OnHold(NotReady):
    """The operator must first run `carimbo resume`. The same request may be sent again."""

    RETRY_SECONDS = 60

    def __init__(self) -> None:
        super().__init__([Lack("producao_suspensa", holds.REFUSAL)])


class NumberUnavailable(Refusal):
    pass


class SeriesUnavailable(NumberUnavailable):
    pass


class WrongState(Refusal):
    """The document's status does not allow this."""


class TooSoon(Refusal):
    """Asking the authority now would risk a block."""

    def __init__(self, until: datetime) -> None:
        super().__init__("Limite de consultas à SEFAZ atingido. Tente novamente mais tarde.")
        self.until = until
