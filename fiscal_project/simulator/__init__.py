"""The tax authorities, simulated over their real protocols. Shares no code with Carimbo's client."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .simulator import Simulator

__all__ = ["Simulator"]


def __getattr__(name: str) -> Any:
    # Loaded on demand, so that importing `pki` alone doesn't pull in the servers.
    if name == "Simulator":
        from .simulator import Simulator

        return Simulator
    raise AttributeError(name)
