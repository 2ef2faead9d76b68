"""A test certificate authority shaped like ICP-Brasil, kept in the data folder."""

import fcntl
import ipaddress
import os
import secrets
import ssl
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from pathlib import Path

from cryptography import x509
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import pkcs12
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

PERSON_OID = x509.ObjectIdentifier("2.16.76.1.3.1")
RESPONSIBLE_NAME_OID = x509.ObjectIdentifier("2.16.76.1.3.2")
CNPJ_OID = x509.ObjectIdentifier("2.16.76.1.3.3")
RESPONSIBLE_DATA_OID = x509.ObjectIdentifier("2.16.76.1.3.4")

# Wide enough for any test that travels in time.
EARLIEST = datetime(2010, 1, 1, tzinfo=UTC)
LATEST = datetime(2099, 1, 1, tzinfo=UTC)
HOLDER_VALIDITY = timedelta(days=3650)
OPENSSL_NO_CHECK_TIME = 0x200000
PEM = serialization.Encoding.PEM


@dataclass(frozen=True)
class Holder:
    """A certificate and the CNPJ or CPF that it names (empty when it names neither)."""

    certificate: x509.Certificate
    cnpj: str

    @property
    def current(self) -> bool:
        certificate = self.certificate
        return certificate.not_valid_before_utc <= datetime.now(UTC) <= certificate.not_valid_after_utc


@lru_cache(maxsize=4096)
def read_holder(der: bytes) -> Holder:
    certificate = x509.load_der_x509_certificate(der)
    try:
        names = certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    except x509.ExtensionNotFound:
        return Holder(certificate, "")
    # Each value is a short DER string: a byte of tag and a byte of length come first.
    values = {n.type_id: n.value[2:].decode("latin-1") for n in names.get_values_for_type(x509.OtherName)}
    return Holder(certificate, values.get(CNPJ_OID) or values.get(PERSON_OID, "")[8:19])


def generate_key() -> rsa.RSAPrivateKey:
    return rsa.generate_private_key(public_exponent=65537, key_size=2048)


@dataclass(frozen=True)
class Identity:
    key: rsa.RSAPrivateKey
    certificate: x509.Certificate

    @classmethod
    def load(cls, path: Path) -> Identity:
        pem = path.read_bytes()
        key = serialization.load_pem_private_key(pem, None, unsafe_skip_rsa_key_validation=True)
        assert isinstance(key, rsa.RSAPrivateKey)
        return cls(key, x509.load_pem_x509_certificate(pem))

    def pem(self) -> bytes:
        return self.certificate.public_bytes(PEM) + self.key.private_bytes(
            PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        )


class CertificateAuthority:
    """Creates the root, intermediate and server certificates on first use, and loads them afterwards."""

    def __init__(self, data_dir: Path) -> None:
        self.root_path = Path(data_dir) / "root.pem"
        self._folder = Path(data_dir) / "pki"
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with (self._folder / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not self.root_path.exists():
                self._create()
        self.root = x509.load_pem_x509_certificate(self.root_path.read_bytes())
        self.intermediate = Identity.load(self._folder / "intermediate.pem")
        self.issued = lru_cache(maxsize=4096)(self._issued)

    def identity(
        self,
        cnpj: str,
        name: str,
        *,
        key: rsa.RSAPrivateKey | None = None,
        not_before: datetime = EARLIEST,
        not_after: datetime | None = None,
        printable: bool = False,
    ) -> Identity:
        """An e-CNPJ, or an e-CPF when `cnpj` has 11 digits.

        `printable` writes the holder as a PrintableString instead of an OCTET STRING; real CAs do both.
        """
        if len(cnpj) == 11:
            holder = {PERSON_OID: f"01011980{cnpj}{'0' * 26}"}
        else:
            holder = {RESPONSIBLE_NAME_OID: "RESPONSAVEL DE TESTE", RESPONSIBLE_DATA_OID: "0" * 45}
            holder[CNPJ_OID] = cnpj
        tag = 0x13 if printable else 0x04
        names = [x509.OtherName(oid, bytes([tag, len(text)]) + text.encode()) for oid, text in holder.items()]
        # A common name holds 64 bytes at most.
        short_name = name.encode()[:49].decode(errors="ignore")
        return _certify(
            f"{short_name}:{cnpj}",
            self.intermediate,
            [
                x509.SubjectAlternativeName(names),
                x509.ExtendedKeyUsage(
                    [ExtendedKeyUsageOID.CLIENT_AUTH, ExtendedKeyUsageOID.EMAIL_PROTECTION]
                ),
            ],
            key=key,
            validity=(not_before, not_after or datetime.now(UTC) + HOLDER_VALIDITY),
        )

    def issue(
        self,
        cnpj: str,
        name: str,
        *,
        key: rsa.RSAPrivateKey | None = None,
        not_before: datetime = EARLIEST,
        not_after: datetime | None = None,
        printable: bool = False,
        password: str | None = None,
        chain: bool = True,
    ) -> tuple[bytes, str]:
        """An A1 certificate as (PFX, password). Passing `key` saves generating one, the slow part."""
        identity = self.identity(
            cnpj, name, key=key, not_before=not_before, not_after=not_after, printable=printable
        )
        password = password or secrets.token_hex(8)
        encryption = (
            serialization.PrivateFormat.PKCS12.encryption_builder()
            .kdf_rounds(2048)
            .key_cert_algorithm(pkcs12.PBES.PBESv1SHA1And3KeyTripleDESCBC)
            .hmac_hash(hashes.SHA1())
            .build(password.encode())
        )
        issuers = [self.intermediate.certificate, self.root] if chain else None
        pfx = pkcs12.serialize_key_and_certificates(
            cnpj.encode(), identity.key, identity.certificate, issuers, encryption
        )
        return pfx, password

    def server_context(self) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.minimum_version = context.maximum_version = ssl.TLSVersion.TLSv1_2
        context.load_cert_chain(self._folder / "server.pem")
        issuers = self.root.public_bytes(PEM) + self.intermediate.certificate.public_bytes(PEM)
        context.load_verify_locations(cadata=issuers.decode())
        # A missing certificate earns a 403 after the handshake, as at most authorizers. So does an
        # expired one: dates are judged in Python, whose clock a test can move.
        context.verify_mode = ssl.CERT_OPTIONAL
        context.verify_flags |= OPENSSL_NO_CHECK_TIME
        return context

    def _issued(self, certificate: x509.Certificate) -> bool:
        try:
            certificate.verify_directly_issued_by(self.intermediate.certificate)
        except InvalidSignature, TypeError, ValueError:
            return False
        return True

    def _create(self) -> None:
        # A name of its own keeps two simulators' roots apart in one trust store.
        label = secrets.token_hex(4)
        root = _certify(f"Carimbo Raiz de Teste {label}", None, [], authority=True)
        intermediate = _certify(f"Carimbo AC de Teste {label}", root, [], authority=True)
        hosts = [x509.IPAddress(ipaddress.ip_address("127.0.0.1")), x509.DNSName("localhost")]
        server = _certify(
            "localhost",
            intermediate,
            [x509.SubjectAlternativeName(hosts), x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH])],
        )
        (self._folder / "intermediate.pem").write_bytes(intermediate.pem())
        (self._folder / "server.pem").write_bytes(server.pem() + intermediate.certificate.public_bytes(PEM))
        # The root appears last and at once: its presence means that the rest is complete.
        (self._folder / "root.new").write_bytes(root.certificate.public_bytes(PEM))
        os.replace(self._folder / "root.new", self.root_path)


def _certify(
    common_name: str,
    issuer: Identity | None,
    extensions: list[x509.ExtensionType],
    *,
    authority: bool = False,
    key: rsa.RSAPrivateKey | None = None,
    validity: tuple[datetime, datetime] = (EARLIEST, LATEST),
) -> Identity:
    key = key or generate_key()
    signing_key = issuer.key if issuer else key
    subject = x509.Name(
        [
            x509.NameAttribute(NameOID.COUNTRY_NAME, "BR"),
            x509.NameAttribute(NameOID.ORGANIZATION_NAME, "Carimbo - sem valor legal"),
            x509.NameAttribute(NameOID.COMMON_NAME, common_name),
        ]
    )
    usage = x509.KeyUsage(
        digital_signature=not authority,
        content_commitment=not authority,
        key_encipherment=not authority,
        data_encipherment=False,
        key_agreement=False,
        key_cert_sign=authority,
        crl_sign=authority,
        encipher_only=False,
        decipher_only=False,
    )
    builder = (
        x509.CertificateBuilder()
        .subject_name(subject)
        .issuer_name(issuer.certificate.subject if issuer else subject)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(validity[0])
        .not_valid_after(validity[1])
        .add_extension(x509.BasicConstraints(ca=authority, path_length=None), critical=True)
        .add_extension(usage, critical=True)
    )
    for extension in (
        x509.SubjectKeyIdentifier.from_public_key(key.public_key()),
        x509.AuthorityKeyIdentifier.from_issuer_public_key(signing_key.public_key()),
        *extensions,
    ):
        builder = builder.add_extension(extension, critical=False)
    return Identity(key, builder.sign(signing_key, hashes.SHA256()))
