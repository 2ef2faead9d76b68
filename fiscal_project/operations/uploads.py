from typing import Any

from django.core.exceptions import RequestDataTooBig
from django.core.files.uploadhandler import MemoryFileUploadHandler

from dfe_sync.sources.unpacking import LARGEST_FILE


class BoundedUploadHandler(MemoryFileUploadHandler):
    """Django's limit on a body leaves files out: it would store any amount, for anyone."""

    def handle_raw_input(self, input_data: Any, meta: Any, content_length: int, *more: Any) -> None:
        if content_length > LARGEST_FILE:
            raise RequestDataTooBig(f"O corpo da requisição passa de {LARGEST_FILE // 2**20} MB.")
        super().handle_raw_input(input_data, meta, content_length, *more)
