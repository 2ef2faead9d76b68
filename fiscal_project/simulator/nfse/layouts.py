"""The two layouts that call themselves 1.01. A is nfelib's XSD; B is the same with NT 009's moves."""

from dataclasses import dataclass

from ..schemas import Schema

TAXPAYER = "(1[0-9]{14}|2[0-9A-Z]{14})"
KEY = "[0-9]{9}[0-9A-Z]{14}[0-9]{27}"
DPS_ID = f"DPS[0-9]{{7}}{TAXPAYER}[0-9]{{20}}"
ALPHANUMERIC = {
    '"[0-9]{50}"': f'"{KEY}"',
    '"NFS[0-9]{50}"': f'"NFS{KEY}"',
    '"DPS[0-9]{42}"': f'"{DPS_ID}"',
    '"PRE[0-9]{56}"': f'"PRE[0-9]{{8}}{TAXPAYER}[0-9]{{33}}"',
    '"EVT[0-9]{59}"': f'"EVT[0-9]{{8}}{TAXPAYER}[0-9]{{36}}"',
}


def _elements(*declarations: str) -> str:
    """`name:type` declares an element; a final `?` makes it optional."""
    xsd = ""
    for declaration in declarations:
        name, kind = declaration.removesuffix("?").split(":")
        xsd += f'<xs:element type="{kind}" name="{name}" minOccurs="{int(declaration[-1] != "?")}"/>'
    return xsd


def _before(anchor: str, xsd: str) -> dict[str, str]:
    return {anchor: xsd + anchor}


def _without(name: str, kind: str, optional: bool = False, instead: str = "") -> dict[str, str]:
    """Retires a declaration by changing its opening tag alone: it gets a name of no use and may not occur."""
    old = f'<xs:element name="{name}" type="{kind}"' + (' minOccurs="0">' if optional else ">")
    return {old: f'{instead}<xs:element name="retired-{name}" minOccurs="0" maxOccurs="0">'}


ADJUSTMENT_TYPES = (2, 5, 6, 7, 8, 9, 99, 101, 102, 103, 104, 105, 199)
ADJUSTMENT = f"""
<xs:element name="vAjusteBC" minOccurs="0"><xs:complexType><xs:sequence>
  <xs:choice minOccurs="0">{_elements("pAjusteBCISSQN:TSDec3V2", "vAjusteBCISSQN:TSDec15V2")}</xs:choice>
  <xs:element name="documentos" minOccurs="0"><xs:complexType><xs:sequence>
    <xs:element name="docAjusteBC" maxOccurs="1000"><xs:complexType><xs:sequence>
      <xs:element name="tpAjusteBC"><xs:simpleType><xs:restriction base="xs:string">
        <xs:pattern value="{"|".join(map(str, ADJUSTMENT_TYPES))}"/>
      </xs:restriction></xs:simpleType></xs:element>
      {_elements("xTpAjusteBC:TSDesc150?", "vTotDoc:TSDec15V2", "vAjusteAplic:TSDec15V2")}
      {_elements("dtEmiDoc:TSData?", "dtCompDoc:TSData?")}
      <xs:choice>
        {_elements("dFeNacional:TCRTCListaDocDFe", "docFiscalOutro:TCRTCListaDocFiscalOutro")}
        {_elements("docOutro:TCRTCListaDocOutro")}
      </xs:choice>
      {_elements("fornec:TCInfoPessoa?")}
    </xs:sequence></xs:complexType></xs:element>
  </xs:sequence></xs:complexType></xs:element>
</xs:sequence></xs:complexType></xs:element>"""
PROPERTY = f"""
<xs:element name="imovel" minOccurs="0"><xs:complexType><xs:sequence>
  {_elements("cMun:TSCodMunIBGE")}
  <xs:element name="gUnidImob" type="TCRTCInfoImovel" minOccurs="0" maxOccurs="99"/>
</xs:sequence></xs:complexType></xs:element>"""

MOVES = {
    **_without("finNFSe", "TSRTCFinNFSe"),
    **_before('<xs:element minOccurs="0" name="chNFSeRej"', _elements("finNFSe:TSRTCFinNFSe")),
    **_without("indDest", "TSRTCIndDest"),
    **_without("dest", "TCRTCInfoDest", optional=True),
    **_before('<xs:element name="interm"', _elements("indDest:TSRTCIndDest", "dest:TCRTCInfoDest?")),
    **_without("cNBS", "TSCodNBS", optional=True),
    **_without("cIntContrib", "TSCodigoInternoContribuinte", optional=True),
    **_before(
        '<xs:element name="xDescServ"',
        _elements("cNBS:TSCodNBS?", "cIntContrib:TSCodigoInternoContribuinte?"),
    ),
    **_without("CST", "TSRTCCodSitTrib"),
    **_without("cClassTrib", "TSRTCCodClassTrib"),
    '<xs:element name="gIBSCBS"': (
        _elements("CST:TSRTCCodSitTrib", "cClassTrib:TSRTCCodClassTrib")
        + '<xs:element name="gIBSCBS" minOccurs="0"'
    ),
    'name="cIndOp"': 'name="cIndOp" minOccurs="0"',
    'name="xNome" type="TSNomeRazaoSocial">': 'name="xNome" type="TSNomeRazaoSocial" minOccurs="0">',
    **_without("vDedRed", "TCInfoDedRed", optional=True, instead=ADJUSTMENT),
    **_without("gReeRepRes", "TCRTCInfoReeRepRes", optional=True),
    **_without("imovel", "TCRTCInfoImovel", optional=True, instead=PROPERTY),
    'name="vCalcDR"': 'name="vCalcAjusteBCISSQN"',
    'name="vCalcReeRepRes"': 'name="vCalcAjusteBCIBSCBS"',
    # The places of comExt's new fields are assumed: each stands where the field that it replaces stood.
    **_without("vServMoeda", "TSDec15V2", instead=_elements("nFatura:TSDesc255?", "vFatura:TSDec15V2?")),
    'name="nDI" type="TSNumDocImport"': 'name="nDUIMP" type="TSDesc40"',
    **_without(
        "nRE", "TSNumRegExport", optional=True, instead=_elements("nDUE:TSDesc40?", "nContCambio:TSDesc40?")
    ),
}


@dataclass(frozen=True)
class Layout:
    dps: Schema
    nfse: Schema
    deductions_tag: str
    reimbursements_tag: str


def _schema(root: str, moves: dict[str, str]) -> Schema:
    return Schema(f"nfse/schemas/v1_0/{root}_v1.01.xsd", ALPHANUMERIC | moves)


LAYOUTS = {
    "A": Layout(_schema("DPS", {}), _schema("NFSe", {}), "vCalcDR", "vCalcReeRepRes"),
    "B": Layout(_schema("DPS", MOVES), _schema("NFSe", MOVES), "vCalcAjusteBCISSQN", "vCalcAjusteBCIBSCBS"),
}
EVENT_REQUEST = _schema("pedRegEvento", {})
EVENT = _schema("evento", {})
