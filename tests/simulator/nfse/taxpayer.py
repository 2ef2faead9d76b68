"""A company that talks to the simulator by itself, signing and verifying with xmlsec."""

import base64
import gzip
import secrets
from functools import cache

import requests
import xmlsec
from lxml import etree

from fiscal_project.simulator.identifiers import complete_cnpj
from fiscal_project.simulator.pki import generate_key

T = xmlsec.constants
SHA256 = (T.TransformExclC14N, T.TransformRsaSha256, T.TransformSha256)
SHA256_WITH_COMMENTS = (T.TransformExclC14NWithComments, T.TransformRsaSha256, T.TransformSha256)
SHA1 = (T.TransformInclC14N, T.TransformRsaSha1, T.TransformSha1)
DECLARATION = b'<?xml version="1.0" encoding="UTF-8"?>'
shared_key = cache(generate_key)


def new_cnpj(root=None, branch="0001"):
    return complete_cnpj(f"{root or 10**7 + secrets.randbelow(8 * 10**7)}{branch}")


def zipped(xml):
    return base64.b64encode(gzip.compress(xml)).decode()


def unzipped(text):
    return gzip.decompress(base64.b64decode(text))


def value(element, path):
    return element.findtext(".//{*}" + path.replace("/", "/{*}"))


def verify_signatures(root):
    """Raises unless every signature in the document holds. Returns how many there are."""
    xmlsec.tree.add_ids(root, ["Id"])
    signatures = root.findall(".//{*}Signature")
    for signature in signatures:
        context = xmlsec.SignatureContext()
        certificate = base64.b64decode(value(signature, "X509Certificate"))
        context.key = xmlsec.Key.from_memory(certificate, T.KeyDataFormatCertDer)
        context.verify(signature)
    return len(signatures)


class Taxpayer:
    def __init__(self, simulator, cnpj=None, **certificate):
        self.cnpj = cnpj or new_cnpj()
        self.simulator = simulator
        self.pem = simulator.ca.identity(
            self.cnpj, "Oficina Modelo Ltda", key=shared_key(), **certificate
        ).pem()
        path = simulator.data_dir / f"{secrets.token_hex(8)}.pem"
        path.write_bytes(self.pem)
        self.session = requests.Session()
        self.session.trust_env = False
        self.session.cert, self.session.verify = str(path), str(simulator.root_path)

    def call(self, method, path, **options):
        return self.session.request(method, self.simulator.tls_url + path, timeout=10, **options)

    def get(self, path, **query):
        return self.call("GET", path, params=query)

    def sign(self, xml, profile=SHA256):
        """Signs the root's first child. The result has no XML declaration."""
        canonicalization, method, digest = profile
        root = etree.fromstring(xml)
        signature = xmlsec.template.create(root, canonicalization, method)
        root.append(signature)
        reference = xmlsec.template.add_reference(signature, digest, uri=f"#{root[0].get('Id')}")
        xmlsec.template.add_transform(reference, T.TransformEnveloped)
        xmlsec.template.add_transform(reference, canonicalization)
        xmlsec.template.add_x509_data(xmlsec.template.ensure_key_info(signature))
        for element in signature.iter():
            element.text = element.tail = None
        xmlsec.tree.add_ids(root, ["Id"])
        context = xmlsec.SignatureContext()
        context.key = xmlsec.Key.from_memory(self.pem, T.KeyDataFormatPem)
        context.key.load_cert_from_memory(self.pem, T.KeyDataFormatCertPem)
        context.sign(signature)
        for element in signature.iter():
            element.tail = None
            element.text = None if len(element) else element.text
        return etree.tostring(root, encoding="utf-8")
