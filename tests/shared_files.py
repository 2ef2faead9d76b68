"""Other people's samples stay outside the project; tests that need one skip without it."""

from pathlib import Path

import pytest

REFERENCE = Path(__file__).resolve().parents[2] / "shared" / "reference"


def reference_file(name):
    path = REFERENCE / name
    if not path.exists():
        pytest.skip(f"the third-party sample {name} is not beside this checkout")
    return path
