"""Request bodies for a company of the cast, and the vendor's published examples."""

import io
import json
import zipfile

from tests.bodies import focus_note
from tests.shared_files import reference_file

JUSTIFICATION = {"justificativa": "Pedido desfeito pelo cliente"}


def note(company, kind="nfe", **overrides):
    return focus_note(company.tax_id, kind=kind, **company.place, **overrides)


def vendor_example(name):
    return json.loads(reference_file(f"focus/examples/{name}.json").read_text(encoding="utf-8"))


def differences(answer, example):
    """The example's keys that the answer lacks or gives another type. Null stands for any type."""
    return [
        key
        for key, value in example.items()
        if key not in answer or (None not in (value, answer[key]) and type(value) is not type(answer[key]))
    ]


def zipped(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


def unzipped(response):
    with zipfile.ZipFile(io.BytesIO(b"".join(response.streaming_content))) as archive:
        return {name: archive.read(name) for name in archive.namelist()}
