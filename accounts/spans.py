"""Lists that are filtered by one column and paged by another."""

from typing import Any

from django.db.models import Q, QuerySet
from django.db.models.functions import Coalesce


def span(rows: QuerySet[Any], column: str, paged_by: str) -> Q:
    """From the least to the greatest `column` of these rows, which an index should cover.

    The database supposes that a month's rows are spread over the whole list, and so walks to them from one end.
    """
    unindexed = Coalesce(column, column)  # or it would walk here too
    values = rows.values_list(column, flat=True)
    ends = [values.order_by(order).first() for order in (unindexed.asc(), unindexed.desc())]
    return Q(pk__in=[]) if None in ends else Q(**{f"{paged_by}__range": ends})
