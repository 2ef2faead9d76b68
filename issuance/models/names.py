"""Finding a name by its beginning through a plain index, however it is typed."""

import re
from typing import Any

from django.db import models
from django.db.models import Q

from issuance.layouts.text import strip_accents

LENGTH = 40


def searchable(name: str) -> str:
    """Capitals and digits only, which every collation sorts alike."""
    return re.sub("[^0-9A-Z]", "", strip_accents(name).upper())[:LENGTH]


def begins_with(column: str, typed: str) -> Q:
    start = searchable(typed)
    # The first condition is the partial index's own, without which SQLite would not use it.
    return Q(**{f"{column}__gt": "", f"{column}__range": (start, start.ljust(LENGTH, "Z"))})


class SearchNameField(models.CharField):
    """Filled from `source` whenever the row is saved."""

    def __init__(self, source: str, **options: Any) -> None:
        self.source = source
        super().__init__(**{"max_length": LENGTH, "default": "", "editable": False, **options})

    def deconstruct(self) -> Any:
        name, path, arguments, options = super().deconstruct()
        return name, path, arguments, {**options, "source": self.source}

    def pre_save(self, model_instance: models.Model, add: bool) -> str:
        return searchable(getattr(model_instance, self.source))
