"""Uses the pages as a browser does: a form is posted with all that the page put in it."""

import re

from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from django.urls import reverse
from lxml import html

from accounts.models import Mail, User

PASSWORD = "uma senha comprida"


def url(name, *arguments):
    return reverse(f"portal:{name}", args=arguments)


def upload(content, name="empresa.pfx"):
    return SimpleUploadedFile(name, content)


def mailed_link(address):
    mail = next(mail for mail in Mail.objects.order_by("-pk") if mail.recipients == [address])
    return re.search(r"http://127\.0\.0\.1:8000(\S+)", mail.text)[1]


def member_of(account, name="pessoa"):
    email = f"{name}{account.pk}@example.com"
    return User.objects.create_user(email, email, PASSWORD, account=account)


class Visitor:
    def __init__(self, user=None, language="en"):
        self.user = user
        self.client = Client(enforce_csrf_checks=True, headers={"Accept-Language": language})
        if user:
            self.client.force_login(user)

    def open(self, path, **query):
        return self._show(self.client.get(path, query, follow=True))

    def submit(self, button=None, **typed):
        """The form that has that button, or else the page's last. None unticks a box."""
        forms = self.page.xpath("//main//form[@method='post']")
        form = next(each for each in reversed(forms) if button is None or button in each.text_content())
        assert not typed.keys() - set(form.inputs.keys()) - {"action", "add"}
        values = {
            name: value for name, value in (dict(form.form_values()) | typed).items() if value is not None
        }
        self.last_post = (form.action or self.path, values)
        return self.reload()

    def reload(self):
        return self._show(self.client.post(*self.last_post, follow=True))

    def _show(self, response):
        self.response, self.status, self.path = response, response.status_code, response.request["PATH_INFO"]
        if response["Content-Type"].startswith("text/html"):
            self.source = response.content.decode()
            self.page = html.fromstring(self.source)
            self.text = " ".join(self.page.text_content().split())
        return self

    @property
    def errors(self):
        """Those shown beside a field, by its name."""
        return {each.get("id")[3:-6]: each.text_content() for each in self.page.find_class("errorlist")}

    def value(self, name):
        return self.page.get_element_by_id(f"id_{name}").value

    def texts(self, xpath):
        return [" ".join(each.text_content().split()) for each in self.page.xpath(xpath)]
