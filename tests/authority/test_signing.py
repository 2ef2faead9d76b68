import base64

import pytest
import xmlsec
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import padding
from lxml import etree

from issuance.authority.signing import DSIG, SHA1, SHA256, Signer, digest_of
from tests.authority import pki
from tests.shared_files import reference_file


def note(text="Pão"):
    return etree.fromstring(
        f'<NFe xmlns="urn:nfe"><infNFe Id="N1"><det><prod><xProd>{text}</xProd></prod></det></infNFe>'
        "<infNFeSupl/></NFe>"
    )


def verify(xml):
    root = etree.fromstring(xml)
    xmlsec.tree.add_ids(root, ["Id"])
    context = xmlsec.SignatureContext()
    leaf = base64.b64decode(root.findtext(f".//{{{DSIG}}}X509Certificate"), validate=True)
    context.key = xmlsec.Key.from_memory(leaf, xmlsec.constants.KeyDataFormatCertDer)
    context.verify(root[-1])


@pytest.mark.parametrize("algorithms", [SHA1, SHA256])
@pytest.mark.parametrize("text", ["Pão &amp; café", 'a xmlns="" b', "two&#13;\nlines"])
def test_xmlsec_verifies_the_signature_and_notices_a_change(algorithms, text):
    xml = etree.tostring(pki.company("shop").sign(note(text), "N1", algorithms), encoding="utf-8")
    verify(xml)
    with pytest.raises(xmlsec.VerificationError):
        verify(xml.replace(b"<xProd>", b"<xProd>x"))


def test_the_signature_is_last_unprefixed_and_holds_only_the_leaf():
    original = note()
    signed = pki.company("shop").sign(original, "N1")
    xml = etree.tostring(signed).decode()
    assert f'<infNFeSupl/><Signature xmlns="{DSIG}"><SignedInfo>' in xml
    assert (xml.count("xmlns"), xml.count("<X509Certificate>"), xml.count("\n")) == (2, 1, 0)
    assert [etree.QName(child).localname for child in signed[-1]] == [
        "SignedInfo",
        "SignatureValue",
        "KeyInfo",
    ]
    assert len(original) == 2


@pytest.mark.parametrize("name", ["nfeProc-55-signed-1.xml", "nfeProc-55-signed-2.xml"])
def test_signing_a_real_note_again_gives_the_digest_that_sefaz_authorized(name):
    real = etree.fromstring(etree.tostring(etree.parse(reference_file(f"sefaz/samples/{name}")).getroot()[0]))
    expected = digest_of(real)
    real.remove(real[-1])
    assert digest_of(pki.company("shop").sign(real, real[0].get("Id"))) == expected != ""


def test_a_signer_read_from_pem_signs_text_with_sha1():
    source = pki.company("shop")
    signer = Signer.from_pem(pki.key_pem(source.key) + b"".join(map(pki.pem, source.chain)))
    signature = base64.b64decode(signer.sign_text("a|3|2"))
    source.chain[0].public_key().verify(signature, b"a|3|2", padding.PKCS1v15(), hashes.SHA1())
    assert signer.chain == source.chain
