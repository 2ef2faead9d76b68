"""The made-up companies, their places, and their signatures."""

from dataclasses import dataclass
from functools import cache, lru_cache
from random import Random
from typing import NamedTuple

from ... import signature
from ...identifiers import complete_cnpj
from ...markup import parse, tags
from ...nfse.documents import taxpayer_tag
from ...pki import CertificateAuthority, Identity, generate_key
from ...states import CODES


class City(NamedTuple):
    code: str
    name: str
    state: str
    postcode: str


CITIES = [
    City("3550308", "São Paulo", "SP", "01001000"),
    City("3509502", "Campinas", "SP", "13010001"),
    City("4106902", "Curitiba", "PR", "80010000"),
    City("4209102", "Joinville", "SC", "89201000"),
    City("4314902", "Porto Alegre", "RS", "90010000"),
    City("3106200", "Belo Horizonte", "MG", "30110000"),
    City("3304557", "Rio de Janeiro", "RJ", "20010000"),
    City("5208707", "Goiânia", "GO", "74003010"),
    City("2611606", "Recife", "PE", "50010000"),
    City("1302603", "Manaus", "AM", "69005000"),
    City("2111300", "São Luís", "MA", "65010000"),
]
STREETS = [
    "Avenida das Indústrias",
    "Rua do Comércio",
    "Rodovia do Contorno",
    "Travessa Ipê",
    "Rua Olho d'Água",
]
DISTRICTS = ["Centro", "Distrito Industrial", "Jardim América", "Vila Nova", "Zona Portuária"]
TRADES = ["Metalúrgica", "Distribuidora", "Indústria & Comércio", "Atacadista", "Cooperativa", "Importadora"]
BRANDS = ["Exemplo", "Fictícia", "Modelo", "Simulada"]
HOMOLOGATION_NAME = "NF-E EMITIDA EM AMBIENTE DE HOMOLOGACAO - SEM VALOR FISCAL"


def street(random: Random) -> str:
    return tags(xLgr=random.choice(STREETS), nro=random.randint(1, 4000), xBairro=random.choice(DISTRICTS))


@dataclass(frozen=True)
class Company:
    cnpj: str
    name: str
    city: City

    @classmethod
    def taxpayer(cls, cnpj: str) -> Company:
        """The simulator has no register, so a real party is given a name and, always the same, a city."""
        return cls(cnpj, f"Contribuinte {cnpj}", Random(cnpj).choice(CITIES))

    @property
    def tag(self) -> str:
        return taxpayer_tag(self.cnpj)

    @property
    def state_code(self) -> str:
        return CODES[self.city.state]

    @property
    def registration(self) -> str:
        return self.state_code + self.cnpj[-2:] * 4

    @property
    def street(self) -> str:
        return _street_of(self.cnpj)


@lru_cache(maxsize=4096)
def _street_of(cnpj: str) -> str:
    return street(Random(cnpj))


def _companies(prefix: str, names: list[str]) -> list[Company]:
    # One in eight has letters in its CNPJ.
    return [
        Company(
            complete_cnpj(f"{prefix}{'AB' if i % 8 == 7 else '00'}{i:03}0001"), name, CITIES[i % len(CITIES)]
        )
        for i, name in enumerate(names)
    ]


TRADERS = _companies("981", [f"{trade} {brand} Ltda" for trade in TRADES for brand in BRANDS])
CARRIERS = _companies("982", [f"Transportadora {brand} Ltda" for brand in BRANDS])
PROVIDERS = _companies("983", [f"Serviços {brand} Ltda" for brand in BRANDS])

# One key serves them all: generating it is the slow part of a certificate.
_shared_key = cache(generate_key)


@lru_cache(maxsize=256)
def identity_of(ca: CertificateAuthority, cnpj: str) -> Identity:
    return ca.identity(cnpj, "EMITENTE SIMULADO", key=_shared_key())


def signed(opening: str, content: str, identity: Identity, unsigned: str = "") -> tuple[str, str]:
    """The document under the root tag `opening`, with its signature, and the digest of `content`."""
    closing = f"</{opening[1:].split()[0]}>"
    block = signature.sign(parse(f"{opening}{content}{closing}".encode())[0], identity)
    digest = block.partition("<DigestValue>")[2].partition("<")[0]
    return f"{opening}{content}{unsigned}{block}{closing}", digest
