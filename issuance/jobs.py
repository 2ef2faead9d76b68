from typing import Any

from accounts.work.jobs import Job, Sweep
from issuance.batches.running import BATCHES
from issuance.dialects.focus.import_zips import IMPORTS, forget_old_imports
from issuance.engine.budgets import forget_old_budgets
from issuance.engine.deadlines import watch_deadlines
from issuance.engine.event_delivery import EVENTS
from issuance.engine.printouts import forget_old_printouts
from issuance.engine.probes import PROBES
from issuance.engine.transmission import TRANSMISSION
from issuance.engine.voidings import VOIDINGS

JOBS: list[Job[Any]] = [TRANSMISSION, EVENTS, VOIDINGS, PROBES, BATCHES, IMPORTS]
SWEEPS = [
    Sweep(forget_old_printouts, minutes=60),
    Sweep(watch_deadlines, minutes=5),
    Sweep(forget_old_budgets, minutes=60),
    Sweep(forget_old_imports, minutes=60),
]
