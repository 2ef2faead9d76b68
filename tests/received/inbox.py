"""A company that is sent documents, with a client of each dialect."""

from functools import cached_property

from accounts.work.jobs import run_until_idle
from dfe_sync.documents.importer import Incoming, import_documents
from dfe_sync.models import Origin
from tests.acbr.client import Acbr
from tests.focus.client import Focus
from tests.native.client import Native, answered


class Inbox:
    def __init__(self, authority, member, clock):
        self.authority, self.member, self.clock = authority, member, clock

    @cached_property
    def native(self):
        return Native(self.member)

    @cached_property
    def focus(self):
        return Focus(self.member.focus_token)

    @cached_property
    def acbr(self):
        return Acbr(self.member)

    def offer(self, count=1, role="carrier", **options):
        """The keys of new documents at the authority."""
        options = {"cnpj": self.member.tax_id, "role": role, "count": count, **options}
        return self.authority.post("/distribution", **options)["keys"]

    def event(self, key, kind):
        self.authority.post("/distribution/events", key=key, type=kind)

    def sync(self, *kinds):
        """Switch downloading on, or else let the authority's wait pass."""
        if kinds:
            switches = {f"sincronizar_{kind}": True for kind in kinds}
            answered(self.native.patch(f"/v1/companies/{self.member.id}", switches), 200)
        self.clock.run(seconds=20) if kinds else self.clock.run(minutes=66)
        self.__dict__.pop("acbr", None)  # its token may have expired

    def receive(self, count=1, role="carrier", kind="nfe"):
        keys = self.offer(count, role, kind=kind)
        self.sync(kind)
        return keys

    def original(self, key):
        url = f"{self.authority.simulator.control_url}/distribution/xml"
        return self.authority.session.get(url, params={"key": key}).content

    def upload(self, *files):
        import_documents(self.member.profile, [Incoming(xml, Origin.UPLOAD, "nota.xml") for xml in files])

    def get(self, path="", **query):
        return self.native.get(f"/v1/recebidas{path}", empresa_id=self.member.id, **query)

    def read(self, path="", **query):
        return answered(self.get(path, **query), 200)

    def keys(self, **query):
        return [row["chave"] for row in self.read(**query)["dados"]]

    def post(self, path, **body):
        return self.native.post(f"/v1/recebidas{path}", {"empresa_id": self.member.id, **body})

    def distribute(self, question, **fields):
        return self.acbr.post("/distribuicao/nfe", {**self.acbr_company, "tipo_consulta": question, **fields})

    @property
    def acbr_company(self):
        return {"cpf_cnpj": self.member.tax_id, "ambiente": "homologacao"}

    def requests(self):
        """How many the authority has had from this company."""
        return len(self.authority.get("/requests", cnpj=self.member.tax_id))

    def delivered(self, receiver):
        run_until_idle()
        return [call.json for call in receiver.calls]
