"""Documents addressed to a company, by NSU. No method raises for network or parsing trouble."""

from dataclasses import dataclass, field, replace
from typing import ClassVar
from urllib.parse import urlencode
from xml.sax.saxutils import escape

from issuance.authority import reading, rest, soap
from issuance.authority.answers import Answer, Verdict
from issuance.authority.endpoints import Target
from issuance.authority.reading import number, text
from issuance.authority.soap import CTE, Service
from issuance.authority.transport import Connection

_VERDICTS = (Verdict.DOCUMENTS, Verdict.NO_DOCUMENTS, Verdict.NOT_FOUND, Verdict.CANCELLED, Verdict.DENIED)


@dataclass(frozen=True)
class Delivered:
    nsu: int | None  # a document fetched by key may have none
    schema: str  # such as resNFe_v1.01.xsd; for NFS-e, the TipoDocumento
    content: bytes  # the XML; with an error, the packed text as it came
    error: str = ""


@dataclass(frozen=True)
class Page:
    answer: Answer
    last_nsu: int | None = None  # the next cursor, after `after()`; on 656, where the authority has it
    max_nsu: int | None = None
    documents: list[Delivered] = field(default_factory=list)


def _delivered(nsu: object, schema: str, packed: str) -> Delivered:
    try:
        return Delivered(number(nsu), schema, reading.unpack(packed))
    except ValueError as error:
        return Delivered(number(nsu), schema, packed.encode(), str(error))


def _with_cursor(page: Page) -> Page:
    """Where the authority states no cursor, it is the highest NSU delivered."""
    if page.last_nsu is not None:
        return page
    return replace(page, last_nsu=max((item.nsu for item in page.documents if item.nsu), default=None))


@dataclass(frozen=True)
class _SefazDistribution:
    connection: Connection
    target: Target
    tax_id: str
    state_code: str

    service: ClassVar[Service]
    model: ClassVar[int]
    version: ClassVar[str]

    def after(self, nsu: int) -> Page:
        return _with_cursor(self._ask(f"<distNSU><ultNSU>{nsu:015d}</ultNSU></distNSU>"))

    def single(self, nsu: int) -> Page:
        return self._ask(f"<consNSU><NSU>{nsu:015d}</NSU></consNSU>")

    def _ask(self, question: str) -> Page:
        holder = "CPF" if len(self.tax_id) == 11 else "CNPJ"
        state = f"<cUFAutor>{escape(self.state_code)}</cUFAutor>" if self.state_code else ""
        request = (
            f'<distDFeInt xmlns="{self.service.namespace}" versao="{self.version}">'
            f"<tpAmb>{self.target.environment_code}</tpAmb>{state}"
            f"<{holder}>{escape(self.tax_id)}</{holder}>{question}</distDFeInt>"
        )
        url = self.target.sefaz_url("AN", self.model, self.service.name)
        result = soap.call(self.connection, url, self.service, request.encode())
        if isinstance(result, Answer):
            return Page(result)
        answer = result.answer(result.element)
        documents = [
            _delivered(item.get("NSU"), item.get("schema", ""), text(item))
            for item in result.element.iter("{*}docZip")
        ]
        last, highest = number(text(result.element, "ultNSU")), number(text(result.element, "maxNSU"))
        if answer.verdict in (Verdict.DOCUMENTS, Verdict.NO_DOCUMENTS):
            return Page(answer, last, highest, documents)
        return Page(answer, last or None, highest or None, documents)  # a refusal's zeros are only filler


class NfeDistribution(_SefazDistribution):
    service = Service(
        "NFeDistribuicaoDFe",
        "nfeDistDFeInteresse",
        "retDistDFeInt",
        _VERDICTS,
        ("nfeDistDFeInteresse", "nfeDadosMsg"),
    )
    model = 55
    version = "1.01"

    def by_key(self, key: str) -> Page:
        return self._ask(f"<consChNFe><chNFe>{escape(key)}</chNFe></consChNFe>")


class CteDistribution(_SefazDistribution):
    service = Service(
        "CTeDistribuicaoDFe",
        "cteDistDFeInteresse",
        "retDistDFeInt",
        _VERDICTS,
        ("cteDistDFeInteresse", "cteDadosMsg"),
        CTE,
    )
    model = 57
    version = "1.00"


@dataclass(frozen=True)
class NfseDistribution:
    """It never states a highest NSU: ask again until the verdict is NO_DOCUMENTS."""

    connection: Connection
    target: Target
    tax_id: str
    state_code: str = ""  # unused: taken so that all three streams are built alike

    def after(self, nsu: int) -> Page:
        return _with_cursor(self._ask(nsu, batch=True))

    def single(self, nsu: int) -> Page:
        return self._ask(nsu, batch=False)

    def _ask(self, nsu: int, batch: bool) -> Page:
        query = {"lote": str(batch).lower()}
        if len(self.tax_id) == 14:  # a person is known by the certificate alone
            query["cnpjConsulta"] = self.tax_id
        url = f"{self.target.nfse_url('contribuintes')}/DFe/{nsu}?{urlencode(query)}"
        result = rest.call(self.connection, url)
        if isinstance(result, Answer):
            return Page(_unless_throttled(result))
        outcome = (result.reply.status, result.members.get("statusprocessamento"))
        if outcome == (200, "DOCUMENTOS_LOCALIZADOS"):
            documents = [
                _delivered(item.get("nsu"), rest.text(item, "tipodocumento"), rest.text(item, "arquivoxml"))
                for item in rest.objects(result.members, "lotedfe")
            ]
            if documents:
                return Page(
                    result.answer(Verdict.DOCUMENTS, "", "Documentos localizados"), documents=documents
                )
        elif outcome[1] == "NENHUM_DOCUMENTO_LOCALIZADO":
            code, message = next(iter(result.errors), ("", "Nenhum documento localizado"))
            return Page(result.answer(Verdict.NO_DOCUMENTS, code, message))
        return Page(_unless_throttled(result.refusal()))


def _unless_throttled(answer: Answer) -> Answer:
    if answer.http_status != 429:
        return answer
    message = "O ambiente nacional pediu um intervalo maior entre as consultas (HTTP 429)."
    return replace(answer, verdict=Verdict.UNAVAILABLE, message=message)
