"""Issuing a national NFS-e from either of Focus's two bodies."""

from issuance.dialects.focus.issuing import Issue
from issuance.dialects.focus.service_reader import read_municipal, read_national
from issuance.engine import cities
from issuance.engine.issuers import issuer_of
from issuance.layouts.drafts import Draft


class IssueNational(Issue):
    def read(self) -> Draft:
        self.check_issuer(self.body.get("cnpj_prestador"), self.body.get("cpf_prestador"))
        cities.ensure_national_issuer(self.profile)
        lookup = cities.agreement_lookup(self.profile)
        return read_national(self.body, issuer_of(self.profile), agreement_active=lookup)


class IssueMunicipal(Issue):
    def read(self) -> Draft:
        if isinstance(provider := self.body.get("prestador"), dict):
            self.check_issuer(provider.get("cnpj"), provider.get("cpf"))
        cities.ensure_national_issuer(self.profile)
        lookup = cities.agreement_lookup(self.profile)
        return read_municipal(self.body, issuer_of(self.profile), agreement_active=lookup)
