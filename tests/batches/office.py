"""Someone who sends batches for a company and follows them."""

from django.core.files.uploadedfile import SimpleUploadedFile

from accounts.work.jobs import finish_running
from issuance.batches.running import BATCHES
from tests.native.client import Native, answered
from tests.spreadsheets.files import SAVERS, as_csv

HEADER = ["referencia", "documento", "nome", "valor", "descricao"]


def item(reference=None, **changes):
    return {
        "referencia": reference,
        "valor": "150.00",
        "tomador": {"documento": "11444777000161", "nome": "Cliente de Teste Ltda"},
        "servico": {"descricao": "Suporte técnico"},
        **changes,
    }


def items(count, *, references=True):
    return [item(f"os-{n}" if references else None, valor=f"{n}.50") for n in range(1, count + 1)]


def lines(count, *, references=True):
    """A spreadsheet's rows, header first."""
    body = [
        [1000 + n if references else "", 11444777000161, "Cliente Ltda", n + 0.5, f"Serviço {n}"]
        for n in range(1, count + 1)
    ]
    return [HEADER, *body]


def one_turn():
    """Each due batch takes a turn, and the transmissions that it starts end."""
    BATCHES.start_due()
    finish_running()
    finish_running()


class Office:
    def __init__(self, member, clock, environment=None):
        self.member, self.clock, self.api = member, clock, Native(member, environment)

    def post(self, entries, *, key=None, **options):
        return self.api.post(
            "/v1/lotes", {"empresa_id": self.member.id, "itens": entries, **options}, key=key
        )

    def upload(self, rows, format="csv", *, key=None, name="notas", **options):
        """`rows` may be the file's bytes."""
        content = rows if isinstance(rows, bytes) else SAVERS.get(format, as_csv)(rows)
        form = {"empresa_id": self.member.id, "planilha": SimpleUploadedFile(f"{name}.{format}", content)}
        return self.api.upload("/v1/lotes", {**form, **options}, key=key)

    def batch(self, accepted):
        """The batch of that answer, as it is now."""
        return answered(self.api.get(f"/v1/lotes/{answered(accepted, 202)['id']}"), 200)

    def counts(self, accepted):
        return {status: count for status, count in self.batch(accepted)["contagens"].items() if count}

    def rows(self, accepted, **query):
        page = answered(self.api.get(f"/v1/lotes/{answered(accepted, 202)['id']}/itens", **query), 200)
        found = page["dados"]
        while page["proximo"]:
            page = answered(self.api.call("GET", page["proximo"]), 200)
            found += page["dados"]
        return found

    def finish(self, accepted):
        """Run the workers until that batch ends, and answer its rows."""
        for _ in range(60):
            self.clock.run(seconds=5)
            if self.batch(accepted)["concluido_em"]:
                return self.rows(accepted, limite=200)
        raise AssertionError(self.batch(accepted))

    def stop(self, accepted):
        return self.api.post(f"/v1/lotes/{accepted.json()['id']}/interrupcao")

    def invoices(self):
        return answered(self.api.get("/v1/nfse", empresa_id=self.member.id, limite=200), 200)["dados"]


def statuses(rows):
    return [row["status"] for row in rows]
