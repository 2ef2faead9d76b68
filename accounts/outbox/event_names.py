"""The events that an endpoint may subscribe to. No name is in both dialects."""

_OF_EVERY_KIND = (
    "autorizada",
    "rejeitada",
    "falha_transmissao",
    "cancelada",
    "cancelamento_rejeitado",
    "tentativa_alterada",
)
_BY_KIND = {
    "nfe": ("denegada", "carta_correcao", "carta_correcao_rejeitada"),
    "nfce": ("denegada", "emitida_offline", "offline_rejeitada"),
    "nfse": ("substituida",),
}
NATIVE = (
    *(f"{kind}.{change}" for kind, own in _BY_KIND.items() for change in (*_OF_EVERY_KIND, *own)),
    "inutilizacao.registrada",
    "lote.concluido",
    "recebida.nova",
    "recebida.alterada",
    "consulta.concluida",
)
FOCUS = (
    "nfe",
    "nfse",
    "nfsen",
    "nfce_contingencia",
    "inutilizacao",
    "nfe_recebida",
    "cte_recebida",
    "nfsen_recebida",
    "nfe_recebida_falha_consulta",
)
TEST = "webhook.teste"
EVERYTHING = "*"


def subscriptions_to(event: str) -> set[str]:
    """The entries of an endpoint's `events` that ask for this one."""
    return {event} if event in FOCUS else {event, f"{event.partition('.')[0]}.*", EVERYTHING}


NATIVE_SUBSCRIPTIONS = sorted({each for event in NATIVE for each in subscriptions_to(event)})
