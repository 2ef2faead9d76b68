"""S3-compatible storage. botocore signs and parses; the requests travel on guarded sockets."""

import io
import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import cache
from http.client import HTTPConnection, HTTPException
from typing import Any
from urllib.parse import urlsplit

import botocore.session
from botocore.awsrequest import AWSResponse
from botocore.config import Config
from botocore.credentials import CredentialResolver
from botocore.exceptions import BotoCoreError, ClientError
from botocore.parsers import ResponseParserError
from botocore.utils import is_valid_endpoint_url, is_valid_ipv6_endpoint_url
from urllib3 import HTTPResponse

from dfe_sync.models.sources import Source
from dfe_sync.sources.network import TOO_MUCH, Line, Misconfigured, Outage, SourceError, tls_context
from dfe_sync.sources.readers import FileUnavailable, Item, Reader
from dfe_sync.sources.unpacking import LARGEST_FILE

PAGE = 1000
CONFIG = Config(
    signature_version="s3v4",
    s3={"addressing_style": "path"},
    retries={"total_max_attempts": 1, "mode": "standard"},  # the queue does the retrying
    defaults_mode="standard",  # "auto" would ask the instance metadata service
    use_dualstack_endpoint=False,
    use_fips_endpoint=False,
    response_checksum_validation="when_required",
)
PASSING = ("RequestTimeout", "SlowDown", "TooManyRequests")

_session_lock = threading.Lock()


@cache
def _session() -> Any:
    """Shared, since it takes long to load, and blind to this machine's own AWS profile and credentials."""
    session = botocore.session.Session(
        {
            "profile": (None, None, None, None),
            "config_file": (None, None, os.devnull, None),
            "credentials_file": (None, None, os.devnull, None),
        }
    )
    session.register_component("credential_provider", CredentialResolver([]))
    return session


@contextmanager
def connect(source: Source, line: Line) -> Iterator[S3Reader]:
    host, port = source.address
    scheme = "https" if source.security == Source.Security.TLS else "http"
    endpoint = f"{scheme}://{f'[{host}]' if ':' in host else host}:{port}"
    if not (is_valid_endpoint_url(endpoint) or is_valid_ipv6_endpoint_url(endpoint)):
        raise Misconfigured("O host de um S3 só pode ter letras, números, pontos e hífens entre eles.")
    with _session_lock:
        client = _session().create_client(
            "s3",
            region_name=source.region or "us-east-1",
            endpoint_url=endpoint,
            aws_access_key_id=source.username,
            aws_secret_access_key=source.password,
            config=CONFIG,
        )
    try:
        with closing(client), closing(_Connection(source, line)) as connection:
            client.meta.events.register("before-send.s3", connection.exchange)
            yield S3Reader(client, source)
    except ClientError as error:
        raise _explained(error) from error
    except (BotoCoreError, ResponseParserError, HTTPException) as error:
        raise Outage("O servidor não respondeu como um S3, ou a conexão caiu.") from error


def _explained(error: ClientError) -> SourceError:
    status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 500)
    code = str(error.response.get("Error", {}).get("Code", ""))[:60]
    if status >= 500 or status == 429 or code in PASSING:
        return Outage(f"O servidor respondeu {status} {code}.")
    return Misconfigured(f"O servidor respondeu {status} {code}. Confira host, região, bucket e credenciais.")


class _Connection(HTTPConnection):
    """Reaches only the source's own host, wherever a redirect points."""

    def __init__(self, source: Source, line: Line) -> None:
        super().__init__(*source.address)
        self.secure, self.line, self.opened = source.security == Source.Security.TLS, line, ExitStack()
        self.default_port = 443 if self.secure else 80  # the signature leaves it out of Host
        self.exchanging = False

    def connect(self) -> None:
        self.opened.close()
        sock = self.opened.enter_context(self.line.open(self.host, self.port))
        self.sock = tls_context().wrap_socket(sock, server_hostname=self.host) if self.secure else sock

    def close(self) -> None:
        super().close()
        if not self.exchanging:  # http.client closes early when the server will, and goes on reading
            self.opened.close()

    def exchange(self, request: Any, **_: Any) -> Any:
        url = urlsplit(request.url)
        if url.hostname != self.host:
            raise Misconfigured("O bucket fica em outro servidor. Confira host e região.")
        self.exchanging = True
        try:
            self.request(request.method, url._replace(scheme="", netloc="").geturl(), None, request.headers)
            with self.getresponse() as response:
                content = response.read(LARGEST_FILE + 1)
                if len(content) > LARGEST_FILE:
                    raise Outage(TOO_MUCH)
                if response.length:
                    raise ConnectionResetError
        finally:
            self.exchanging = False
        body = HTTPResponse(io.BytesIO(content), preload_content=False)
        return AWSResponse(request.url, response.status, response.getheaders(), body)


class S3Reader(Reader):
    def __init__(self, client: Any, source: Source) -> None:
        self.client, self.bucket = client, source.bucket
        self.prefix = f"{folder}/" if (folder := source.folder.strip("/")) else ""

    def items(self, after: list[Any]) -> Iterator[Item]:
        pages = self.client.get_paginator("list_objects_v2").paginate(
            Bucket=self.bucket,
            Prefix=self.prefix,
            MaxKeys=PAGE,
            **({"StartAfter": after[0]} if after else {}),
        )
        for page in pages:
            if "IsTruncated" not in page:  # any well-formed web page parses as an empty listing
                raise Misconfigured("O servidor não respondeu como um S3. Confira o host.")
            for each in page.get("Contents", ()):
                key, size = each["Key"], each.get("Size", 0)
                if not key.endswith("/") and "\0" not in key:
                    version = f"{size} {each.get('ETag') or each.get('LastModified')}"
                    yield Item([key], key.removeprefix(self.prefix), size, version)

    def fetch(self, item: Item) -> bytes:
        try:
            return bytes(self.client.get_object(Bucket=self.bucket, Key=item.position[0])["Body"].read())
        except ClientError as error:
            if isinstance(explained := _explained(error), Outage):
                raise
            raise FileUnavailable(str(explained)) from None
