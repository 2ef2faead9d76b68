"""SOAP as the authorizers speak it, each with its own envelope."""

import copy
from dataclasses import dataclass
from xml.sax.saxutils import escape

from lxml import etree

from .codes import Rejection
from .markup import local_name, parse
from .schemas import Schema
from .signature import DSIG
from .web import Request, Response

SOAP_12 = "http://www.w3.org/2003/05/soap-envelope"
SOAP_11 = "http://schemas.xmlsoap.org/soap/envelope/"
MEDIA_TYPES = {SOAP_12: "application/soap+xml", SOAP_11: "text/xml"}
WSDL = "http://www.portalfiscal.inf.br/nfe/wsdl"
DECLARATION = '<?xml version="1.0" encoding="utf-8"?>'
DOTNET_PREFIXES = (
    ' xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xmlns:xsd="http://www.w3.org/2001/XMLSchema"'
)
MONITORING_HEADER = '<soap:Header><monitor xmlns="urn:simulator:monitoring">1</monitor></soap:Header>'


@dataclass(frozen=True)
class Operation:
    namespace: str  # of the body's elements: WSDL + "/" + service
    methods: tuple[str, ...]  # those accepted in the action
    request_path: tuple[str, ...] = ("nfeDadosMsg",)  # the wrappers from Body down to the payload
    result_path: tuple[str, ...] = ("nfeResultMsg",)
    max_bytes: int = 500 * 1024


class SoapFault(Exception):
    """A request that the web server refuses before the application sees it."""

    def __init__(self, reason: str, status: int = 500) -> None:
        super().__init__(reason)
        self.response = Response(
            f'{DECLARATION}<soap:Envelope xmlns:soap="{SOAP_12}"><soap:Body><soap:Fault><soap:Code>'
            "<soap:Value>soap:Sender</soap:Value></soap:Code><soap:Reason>"
            f'<soap:Text xml:lang="en">{escape(reason)}</soap:Text></soap:Reason></soap:Fault>'
            "</soap:Body></soap:Envelope>".encode(),
            "application/soap+xml; charset=utf-8",
            status,
        )


@dataclass(frozen=True)
class Message:
    authorizer: str
    operation: Operation
    version: str  # the envelope's namespace
    payload: etree._Element  # detached, so the envelope's prefixes can't break a signature
    flaw: int | None  # a rejection that only the raw message shows

    def check(self, root: str, namespace: str, schema: Schema, schema_code: int = 215) -> None:
        """Raises the Rejection for a fault of size, encoding, form or schema."""
        payload = self.payload
        if self.flaw:
            raise Rejection(self.flaw)
        if payload.xpath("boolean(descendant-or-self::*[*]/text()[not(normalize-space())])"):
            raise Rejection(588)
        declared = [pair for _, pair in etree.iterwalk(payload, events=("start-ns",)) if pair]
        if any(prefix and uri in (namespace, DSIG) for prefix, uri in declared):
            raise Rejection(404)
        if any(uri not in (namespace, DSIG) for _, uri in declared):
            raise Rejection(587)
        if local_name(payload) != root:
            raise Rejection(schema_code, f"esperado {root}")
        if error := schema.error(payload):
            raise Rejection(schema_code, error)

    def reply(self, xml: str) -> Response:
        outer, *inner = self.operation.result_path
        for name in reversed(inner):
            xml = f"<{name}>{xml}</{name}>"
        xml = f'<{outer} xmlns="{self.operation.namespace}">{xml}</{outer}>'
        if self.authorizer == "GO":
            xml = xml.replace(' versao="', f' xmlns:ns0="{DSIG}" versao="', 1)
            envelope = (
                f'<env:Envelope xmlns:env="{SOAP_12}">\n    <env:Header/>\n    <env:Body>\n        {xml}\n'
                "    </env:Body>\n</env:Envelope>"
            )
        elif self.authorizer == "MG":
            envelope = (
                "<?xml version='1.0' encoding='UTF-8'?>"
                f'<S:Envelope xmlns:S="{SOAP_12}"><S:Body>{xml}</S:Body></S:Envelope>'
            )
        else:
            header = MONITORING_HEADER if self.authorizer == "AN" else ""
            envelope = (
                f'{DECLARATION}<soap:Envelope xmlns:soap="{self.version}"{DOTNET_PREFIXES}>'
                f"{header}<soap:Body>{xml}</soap:Body></soap:Envelope>"
            )
        return Response(envelope.encode(), f"{MEDIA_TYPES[self.version]}; charset=utf-8")


def read(request: Request, authorizer: str, operation: Operation) -> Message:
    """Opens the envelope, or raises SoapFault. Only the national environment also takes SOAP 1.1."""
    media_type = request.headers.get_content_type()
    version = SOAP_11 if media_type == "text/xml" and authorizer == "AN" else SOAP_12
    if media_type != MEDIA_TYPES[version]:
        raise SoapFault(f"Unsupported media type {media_type}", 415)
    # An absent action is accepted: the body says what is wanted.
    action = request.headers.get_param("action") or request.headers.get("SOAPAction", "").strip('"')
    if action and action not in [f"{operation.namespace}/{method}" for method in operation.methods]:
        raise SoapFault(f"The action {action!r} was not recognized")
    try:
        element = parse(request.body)
    except ValueError as error:
        raise SoapFault(f"The request is not well-formed XML: {error}", 400) from None
    if element.tag != f"{{{version}}}Envelope":
        raise SoapFault(f"Expected an Envelope in {version}")
    encoding = element.getroottree().docinfo.encoding or "utf-8"
    for tag in (
        f"{{{version}}}Body",
        *(f"{{{operation.namespace}}}{name}" for name in operation.request_path),
    ):
        if (child := element.find(tag)) is None:
            raise SoapFault(f"Expected the element {tag}")
        element = child
    if len(element) != 1 or not isinstance(element[0].tag, str):
        raise SoapFault(f"Expected one element inside {local_name(element)}")

    flaw = None
    if len(request.body) > operation.max_bytes:
        flaw = 214
    elif encoding.lower() != "utf-8":
        flaw = 402
    elif element.text or element[0].tail:
        flaw = 588
    return Message(authorizer, operation, version, copy.deepcopy(element[0]), flaw)
