from datetime import UTC, datetime

import pytest
import time_machine

from .reader import Reader


@pytest.fixture
def new_reader(own_simulator):
    made = []

    def make(**options):
        made.append(Reader(own_simulator, "SP", **options))
        return made[-1]

    yield make
    for reader in made:
        reader.close()
    own_simulator.host.faults.clear()


@pytest.fixture
def reader(new_reader):
    return new_reader()


@pytest.fixture
def wait():
    """Lets minutes pass."""
    with time_machine.travel(datetime.now(UTC)) as traveller:
        yield lambda minutes: traveller.shift(60 * minutes)
