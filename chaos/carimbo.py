"""The `carimbo` command, with the clock moved ahead or one safeguard removed, as the environment says."""

import os
import sys
import time

import django
import time_machine

from fiscal_project.command import main

if ahead := float(os.environ.get("CHAOS_SECONDS_AHEAD", 0)):
    time_machine.travel(time.time() + ahead).start()
if os.environ.get("CHAOS_SABOTAGE") and sys.argv[1] != "simulator":
    django.setup()
    from issuance.engine import exchanges

    exchanges.DOUBTFUL = ()  # an unanswered send now passes for one that never arrived
main()
