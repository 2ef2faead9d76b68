import time
from typing import Any

from django.core.management.base import BaseCommand

from accounts import holds


class Command(BaseCommand):
    help = (
        "Hold production until `carimbo resume`. Run it on a snapshot or a staging copy before starting it."
    )
    requires_system_checks = []

    def handle(self, *args: Any, **options: Any) -> None:
        holds.hold("O operador executou `carimbo hold`.")
        time.sleep(holds.KEPT_SECONDS)  # until every running process has heard
        self.stdout.write(
            "Production is held until `carimbo resume`. Requests already on their way will finish."
        )
