"""Trees keyed by official tag names, written and read as the official schemas dictate.

schema = Schema("nfe/schemas/v4_0/nfe_v4.00.xsd")
node = schema.node("NFe", "infNFe")
checked = check(node, tree, zone=zone)        # every value as its final text, or LayoutError
root = build(schema.node("NFe"), {"infNFe": checked})
schema.validate(signed_root)
"""

from issuance.layouts.xsd.model import Node
from issuance.layouts.xsd.schema import Schema, configure
from issuance.layouts.xsd.trees import build, to_tree
from issuance.layouts.xsd.writer import check, inspect

__all__ = ["Node", "Schema", "build", "check", "configure", "inspect", "to_tree"]
