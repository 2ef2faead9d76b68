"""An account that has one of everything that a URL can name."""

import io
from urllib.parse import urlsplit

from django.contrib.auth.tokens import default_token_generator
from django.core.files.uploadedfile import SimpleUploadedFile
from PIL import Image

from accounts import invitations
from accounts.models import Invitation
from accounts.work.jobs import run_until_idle
from dfe_sync.models import Received, Source
from issuance.dialects.focus import paths
from issuance.models import Batch, Document
from tests import service_bodies
from tests.acbr import client as acbr_bodies
from tests.focus.samples import JUSTIFICATION, note
from tests.native.client import answered, invoice
from tests.portal.visitor import member_of, url

LETTER = {"correcao": "O bairro correto é Centro"}
COMPANY, RUNS = "/conta/empresas/{profile_id}", "/distribuicao/nfe"


class Estate:
    """`ids` fills the blanks of routes. `links` are whole paths, each with a secret in it."""

    def __init__(self, inbox, receiver, ftp):
        self.inbox, self.member = inbox, inbox.member
        self.user = member_of(self.member.account)
        self.ids, self.links = {}, []
        self._received()
        self._acbr()
        self._focus(receiver)
        self._native(receiver, ftp)
        self._portal()

    def _received(self):
        inbox, ids = self.inbox, self.ids
        keys = {"nfe": inbox.offer(role="recipient")[0], "cte": inbox.offer(kind="cte")[0]}
        keys["nfsen"] = inbox.offer(role="recipient", kind="nfse")[0]
        inbox.sync("nfe", "cte", "nfse")
        key = keys["nfe"]
        awareness = {**inbox.acbr_company, "chave_acesso": key, "tipo_evento": "210210"}
        ids[f"{RUNS}/manifestacoes/{{id}}"] = _id(inbox.acbr.post(f"{RUNS}/manifestacoes", awareness))
        inbox.event(key, "correction")
        inbox.event(keys["cte"], "cancellation")
        inbox.sync()
        run = answered(inbox.distribute("cons-chave", cons_chave=key), 200)
        record = Received.objects.get(key=key)
        for kind, each in keys.items():
            ids[f"/v2/{kind}s_recebidas/{{key}}"] = each
        ids |= {
            "/v2/nfes_recebidas/{key}/{name}": "carta_correcao",
            "/v2/ctes_recebidas/{key}/{name}": "cancelamento",
            f"{RUNS}/{{id}}": run["id"],
            f"{RUNS}/documentos/{{id}}": run["documentos"][0]["id"],
            "/v1/recebidas/{key}": key,
            "/v1/recebidas/{key}/eventos/{event_id}": inbox.read(f"/{key}/eventos")["dados"][-1]["id"],
            "/v1/recebidas/consultas/{list_id}": _id(inbox.post("/consultas", chaves=[key])),
            "/conta/recebidas/{record_id}": record.pk,
            "/conta/recebidas/{record_id}/xml/{piece_id}": record.piece_id,
        }
        self.links.append(urlsplit(inbox.focus.get(f"/v2/nfes_recebidas/{key}.pdf")["Location"]).path)

    def _acbr(self):
        api, member, ids = self.inbox.acbr, self.member, self.ids
        batch = {"ambiente": "homologacao", "id_lote": "1"}
        for kind in ("nfe", "nfce"):
            body = acbr_bodies.note(member, kind=kind, series=2)
            issued = answered(api.post(f"/{kind}/lotes", {**batch, "documentos": [body]}), 200)
            path = f"/{kind}/{issued['documentos'][0]['id']}"
            if kind == "nfe":
                _id(api.post(f"{path}/carta-correcao", LETTER))
            numbers = {"serie": 3, "numero_inicial": 1, "numero_final": 1, **JUSTIFICATION}
            voiding = {"ambiente": "homologacao", "cnpj": member.tax_id, "ano": 26, **numbers}
            ids |= {
                f"/{kind}/{{id}}": issued["documentos"][0]["id"],
                f"/{kind}/lotes/{{id}}": issued["id"],
                f"/{kind}/eventos/{{id}}": _id(api.post(f"{path}/cancelamento", JUSTIFICATION)),
                f"/{kind}/inutilizacoes/{{id}}": _id(api.post(f"/{kind}/inutilizacoes", voiding)),
            }
        body = {"ambiente": "homologacao", "documentos": [acbr_bodies.service(member)]}
        issued = answered(api.post("/nfse/dps/lotes", body), 200)
        _id(api.post(f"/nfse/{issued['notas'][0]['id']}/cancelamento", {}))
        logo = io.BytesIO()
        Image.new("RGB", (8, 8)).save(logo, "PNG")
        api.upload(f"/empresas/{member.tax_id}/logotipo", Input=SimpleUploadedFile("a.png", logo.getvalue()))
        ids |= {
            "/nfse/{id}": issued["notas"][0]["id"],
            "/nfse/lotes/{id}": issued["id"],
            "/nfse/cidades/{code}": member.profile.company.city_code,
            "/empresas/{tax_id}": member.tax_id,
        }

    def _focus(self, receiver):
        api, member = self.inbox.focus, self.member
        bodies = {"nfe": note(member), "nfce": note(member, "nfce")}
        bodies["nfsen"] = service_bodies.focus_national(member.tax_id)
        answers = [api.issue(route, f"venda{route}", body) for route, body in bodies.items()]
        numbers = {"serie": 3, "numero_inicial": 2, "numero_final": 2, **JUSTIFICATION}
        answers += [
            api.post("/v2/nfe/vendanfe/carta_correcao", LETTER).json(),
            api.delete("/v2/nfsen/vendanfsen", JUSTIFICATION).json(),
            api.get("/v2/nfsen/vendanfsen").json(),
            api.post("/v2/nfe/inutilizacao", numbers).json(),
            *api.get(f"/v2/backups/{member.tax_id}").json()["backups"],
        ]
        values = {str(value) for answer in answers for value in answer.values()}
        self.links += [urlsplit(value).path for value in sorted(values) if "/arquivos" in value]
        self.links.append(paths.logo(member.profile.credentials.get(), member.profile))
        self.ids |= {
            "/v2/nfe/{ref}": "vendanfe",
            "/v2/nfce/{ref}": "vendanfce",
            "/v2/nfse/{ref}": "vendanfsen",
            "/v2/hooks/{hook_id}": _id(api.post("/v2/hooks", {"event": "nfe", "url": receiver.url})),
            "/v2/empresas/{company_id}": member.profile.company_id,
            "/v2/backups/{tax_id}": member.tax_id,
        }

    def _native(self, receiver, ftp):
        api, member = self.inbox.native, self.member
        company = {"empresa_id": member.id}
        webhook = _id(api.post("/v1/webhooks", {"url": receiver.url}))
        issued = _id(api.post("/v1/nfse", invoice(member), key="venda"))
        run_until_idle()
        _id(api.post(f"/v1/nfse/{issued}/cancelamento", JUSTIFICATION, key="fim"))
        row = {
            name: value for name, value in invoice(member, referencia="os-1").items() if name not in company
        }
        file = SimpleUploadedFile("nota.xml", self.inbox.original(self.ids["/v1/recebidas/{key}"]))
        deliveries = answered(api.get(f"/v1/webhooks/{webhook}/entregas"), 200)["dados"]
        self.ids |= {
            "/v1/nfse/{invoice_id}": issued,
            "/v1/webhooks/{webhook_id}": webhook,
            "/v1/webhooks/{webhook_id}/entregas/{delivery_id}": deliveries[0]["id"],
            "/v1/lotes/{batch_id}": _id(api.post("/v1/lotes", {**company, "itens": [row]}, key="lote")),
            "/v1/companies/{company_id}": member.id,
            "/v1/fontes/{source_id}": _id(api.post("/v1/fontes", {**company, **ftp.fields})),
            "/v1/recebidas/importacao/{source_id}": _id(
                api.upload("/v1/recebidas/importacao", {**company, "arquivo": file})
            ),
        }
        run_until_idle()

    def _portal(self):
        account = self.member.account
        colleague, document = member_of(account, "colega"), Document.objects.get(reference__value="vendanfe")
        self.links += [
            urlsplit(invitations.invite(account, "convidada@example.com")).path,
            url("new-password", colleague.pk, default_token_generator.make_token(colleague)),
        ]
        self.ids |= {
            COMPANY: self.member.profile.pk,
            f"{COMPANY}/fontes/nova/{{kind}}": "ftp",
            f"{COMPANY}/fontes/{{source_id}}": Source.objects.get(kind="ftp").pk,
            "/conta/pessoas/{user_id}": colleague.pk,
            "/conta/pessoas/convites/{invitation_id}": Invitation.objects.get().pk,
            "/conta/credenciais/{credential_id}": self.member.credential("native")[0].pk,
            "/conta/emitidas/{document_id}": document.pk,
            "/conta/emitidas/{document_id}/eventos/{event_id}": document.events.get().pk,
            "/conta/planilhas/{batch_id}": Batch.objects.get().pk,
            "/conta/planilhas/modelo.{extension}": "csv",
            "/api/{dialect}": "native",
        }


def _id(response):
    assert response.status_code < 300, response.content.decode()
    return response.json()["id"]
