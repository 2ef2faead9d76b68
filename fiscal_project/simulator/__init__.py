"""The tax authorities, simulated over their real protocols. Shares no code with Carimbo's client."""

lazy from .simulator import Simulator  # so that importing `pki` alone doesn't pull in the servers

__all__ = ["Simulator"]
