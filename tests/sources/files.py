"""Files as people send them."""

import io
import zipfile
from email.message import EmailMessage


def zipped(files, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def mail(attachments, subject="Notas"):
    message = EmailMessage()
    message["Subject"] = subject
    message.set_content("Seguem as notas.")
    for name, content in attachments.items():
        if isinstance(content, EmailMessage):
            message.add_attachment(content)
        else:
            message.add_attachment(content, "application", "octet-stream", filename=name)
    return message


def in_latin_1(xml):
    text = xml.decode()
    body = text[text.index("?>") + 2 :] if text.startswith("<?xml") else text
    return f'<?xml version="1.0" encoding="ISO-8859-1"?>{body}'.encode("latin-1", "xmlcharrefreplace")
