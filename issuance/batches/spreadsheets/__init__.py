"""Spreadsheets of service invoices: reading what offices send, and writing templates and results."""

from issuance.batches.spreadsheets.columns import column_of
from issuance.batches.spreadsheets.rows import MAX_ROWS, Row, read_rows
from issuance.batches.spreadsheets.writing import CONTENT_TYPES, template, write_table

__all__ = ["CONTENT_TYPES", "MAX_ROWS", "Row", "column_of", "read_rows", "template", "write_table"]
