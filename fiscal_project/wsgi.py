import os
from collections.abc import Iterable
from tempfile import SpooledTemporaryFile
from wsgiref.types import StartResponse, WSGIEnvironment

from django.conf import settings
from django.core.wsgi import get_wsgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "fiscal_project.settings")
django_application = get_wsgi_application()

from dfe_sync.sources.unpacking import LARGEST_FILE  # noqa: E402  # needs Django to be set up


def application(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
    # Django takes a body without Content-Length for an empty one, and many HTTP clients send theirs in chunks.
    if "chunked" not in environ.get("HTTP_TRANSFER_ENCODING", "").lower():
        return django_application(environ, start_response)
    with SpooledTemporaryFile(settings.FILE_UPLOAD_MAX_MEMORY_SIZE) as body:
        # Reading stops once the body is longer than any route takes, and Django then refuses it.
        while body.tell() <= LARGEST_FILE and (piece := environ["wsgi.input"].read(2**16)):
            body.write(piece)
        environ.update({"wsgi.input": body, "CONTENT_LENGTH": str(body.tell())})
        body.seek(0)
        return django_application(environ, start_response)
