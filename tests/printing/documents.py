"""Stored documents in every state that a page must show. The data is invented; signatures are empty."""

from io import BytesIO
from xml.sax.saxutils import escape

from PIL import Image
from pypdf import PdfReader

NFE = "http://www.portalfiscal.inf.br/nfe"
NFSE = "http://www.sped.fazenda.gov.br/nfse"
CNPJ = "12ABC34501DE35"
KEY = "35270112ABC34501DE35550010000001231482716353"
NFSE_KEY = f"410690222{CNPJ}000000000004227011234567890"
QR_CODE = f"https://sefaz.example/qrcode?p={KEY}|3|1"
NOW = "2027-01-02T10:20:30-03:00"
SIGNATURE = '<Signature xmlns="http://www.w3.org/2000/09/xmldsig#"/>'


def tags(**fields):
    return "".join(f"<{name}>{value}</{name}>" for name, value in fields.items() if value != "")


ADDRESS = tags(
    xLgr="Rua das Flores", nro=100, xBairro="Centro", cMun=3550308, xMun="São Paulo", UF="SP", CEP="01001000"
)


def item(number, description="Pão de queijo", extra=""):
    product = tags(cProd=f"P{number}", xProd=escape(description), NCM=19059090, CFOP=5102, vProd="2.09")
    amounts = tags(
        uCom="KG", qCom="0.3550", vUnCom="5.8991200000", uTrib="KG", qTrib="0.3550", vUnTrib="5.89912"
    )
    icms = tags(ICMS00=tags(orig=0, CST="00", vBC="2.09", pICMS="18.00", vICMS="0.38"))
    return tags(det=tags(prod=product + amounts, imposto=tags(ICMS=icms), infAdProd=extra))


def note(items=None, *, model=55, code=100, signed=True, issuer="Padaria Açúcar Ltda", remarks="", **ide):
    """With no `code`, an NFe that has no protocol."""
    ide = {"natOp": "Venda", "mod": model, "serie": 1, "nNF": 123, "dhEmi": NOW, "tpNF": 1} | (
        {"tpImp": 1, "tpEmis": 1, "tpAmb": 1} | ide
    )
    buyer = tags(CPF="52998224725") + (
        tags(xNome="Cliente de Exemplo", enderDest=ADDRESS) if model == 55 else ""
    )
    details = tags(
        ide=tags(**ide),
        emit=tags(
            CNPJ=CNPJ, xNome=escape(issuer), xFant="Pão Quente", enderEmit=ADDRESS, IE=110042490114, CRT=3
        ),
        dest=buyer,
    )
    details += "".join(items or [item(1)]) + tags(
        total=tags(ICMSTot=tags(vBC="2.09", vICMS="0.38", vProd="2.09", vNF="2.09")),
        transp=tags(modFrete=9),
        pag=tags(detPag=tags(tPag="01", vPag="5.00"), vTroco="2.91"),
        infAdic=tags(infCpl=escape(remarks)),
    )
    links = tags(infNFeSupl=tags(qrCode=QR_CODE, urlChave="sefaz.example/consulta")) if model == 65 else ""
    xml = f'<NFe xmlns="{NFE}"><infNFe Id="NFe{KEY}">{details}</infNFe>{links}{SIGNATURE * signed}</NFe>'
    if code:
        protocol = tags(protNFe=tags(infProt=tags(dhRecbto=NOW, nProt=135270000000001, cStat=code)))
        xml = f'<nfeProc xmlns="{NFE}">{xml}{protocol}</nfeProc>'
    return xml.encode()


def event(kind, code=135, **details):
    request = tags(
        tpAmb=1, CNPJ=CNPJ, chNFe=KEY, dhEvento=NOW, tpEvento=kind, nSeqEvento=1, detEvento=tags(**details)
    )
    reply = tags(tpAmb=1, cStat=code, xMotivo="Evento registrado", dhRegEvento=NOW, nProt=135270000000002)
    content = f'<evento><infEvento Id="ID{kind}{KEY}01">{request}</infEvento></evento>'
    content += tags(retEvento=tags(infEvento=reply))
    return f'<procEventoNFe xmlns="{NFE}">{content}</procEventoNFe>'.encode()


def voiding():
    request = tags(tpAmb=2, ano=27, CNPJ=CNPJ, mod=65, serie=2, nNFIni=7, nNFFin=9, xJust="Números pulados")
    reply = tags(cStat=102, xMotivo="Inutilização homologada", dhRecbto=NOW, nProt=135270000000003)
    content = tags(inutNFe=tags(infInut=request), retInutNFe=tags(infInut=reply))
    return f'<ProcInutNFe xmlns="{NFE}">{content}</ProcInutNFe>'.encode()


def service_invoice(layout="A", description="Consultoria", environment=1):
    purpose, recipient = tags(finNFSe=0), tags(indDest=1, dest=tags(CPF="52998224725", xNome="Outra Pessoa"))
    classes = tags(CST="000", cClassTrib="000001")
    dps = tags(tpAmb=environment, dhEmi=NOW, serie=1, nDPS=9, dCompet=NOW[:10], tpEmit=1)
    dps += tags(
        prest=tags(CNPJ=CNPJ, regTrib=tags(opSimpNac=3, regApTribSN=1, regEspTrib=0)),
        toma=tags(CNPJ="11444777000161", xNome="Cliente de Exemplo"),
        serv=tags(cServ=tags(cTribNac="010101", xDescServ=escape(description))),
        valores=tags(
            vServPrest=tags(vServ="1000.00"),
            trib=tags(tribMun=tags(tribISSQN=1, tpRetISSQN=1), totTrib=tags(pTotTribSN="6.00")),
        ),
    )
    if layout == "A":
        dps += tags(IBSCBS=purpose + recipient + tags(valores=tags(trib=tags(gIBSCBS=classes))))
    else:
        dps += purpose + recipient + tags(IBSCBS=tags(valores=tags(trib=classes)))
    deduction = tags(vCalcDR="123.45") if layout == "A" else tags(vCalcAjusteBCISSQN="123.45")
    details = tags(xLocEmi="São Paulo", xLocPrestacao="São Paulo", nNFSe=42, ambGer=2, cStat=100, dhProc=NOW)
    details += tags(
        emit=tags(CNPJ=CNPJ, xNome="Serviços de Exemplo Ltda", enderNac=ADDRESS),
        valores=deduction + tags(vLiq="1000.00"),
        DPS=tags(infDPS=dps),
    )
    return f'<NFSe xmlns="{NFSE}"><infNFSe Id="NFS{NFSE_KEY}">{details}</infNFSe></NFSe>'.encode()


def service_cancellation():
    reason = tags(xDesc="Cancelamento de NFS-e", cMotivo=1, xMotivo="Valor informado errado")
    request = tags(infPedReg=tags(tpAmb=1, dhEvento=NOW, CNPJAutor=CNPJ, chNFSe=NFSE_KEY, e101101=reason))
    return (
        f'<evento xmlns="{NFSE}">{tags(infEvento=tags(dhProc=NOW, pedRegEvento=request))}</evento>'.encode()
    )


def logo():
    png = BytesIO()
    Image.new("RGB", (900, 500), "teal").save(png, "PNG")
    return png.getvalue()


def pages(pdf):
    return PdfReader(BytesIO(pdf)).pages


def words(pdf):
    return " ".join(word for page in pages(pdf) for word in page.extract_text().split())
