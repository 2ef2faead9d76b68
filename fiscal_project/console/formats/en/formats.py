"""Dates are Brazilian in every language."""

from fiscal_project.console.formats.pt_BR.formats import DATE_FORMAT, DATETIME_FORMAT

__all__ = ["DATETIME_FORMAT", "DATE_FORMAT"]
