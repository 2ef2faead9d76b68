"""People who use the admin, and a past for them to look at."""

import html
import re

from django.contrib import admin
from django.contrib.auth.models import Group
from django.test import Client
from django.urls import URLResolver, reverse
from django.utils.crypto import get_random_string

from accounts.models import User
from accounts.work.jobs import run_until_idle
from fiscal_project.demo import history


def signed_in(group=None, **fields):
    user = User.objects.create_user(get_random_string(8), password="x", **{"is_staff": True, **fields})
    user.groups.set(Group.objects.filter(name=group))
    client = Client(headers={"Accept-Language": "en"})
    client.force_login(user)
    client.user = user
    return client


def make_history(cast):
    """The demo's own, for new companies. Answers their account as demo.json would."""
    shop = cast.company()
    factory = cast.company(shop.account, state="PR", tax_regime=3)
    carrier = cast.company(shop.account, state="AM", tax_regime=3, sync_nfe=True)
    companies = [
        {"id": each.id, "cnpj": each.tax_id, "focus_token": each.focus_token}
        for each in (shop, factory, carrier)
    ]
    account = {"api_key": shop.credential("native")[1], "companies": companies, "shop": shop}
    history.make_once(account)
    run_until_idle()
    return account


def text_of(response):
    """What a person reads on the page."""
    assert response.status_code == 200, response.status_code
    main = response.content.decode().partition("<main")[2].partition(">")[2]
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", main)).split())


def every_url():
    """Each named route of the admin, with a real row where there is one, and each operation and text."""
    pages = {
        f"{model._meta.app_label}_{model._meta.model_name}": page
        for model, page in admin.site._registry.items()
    }
    urls = [reverse("admin:app_list", args=["issuance"])]
    for pattern in admin.site.get_urls():
        if not isinstance(pattern, URLResolver):
            if pattern.name not in (None, "login", "logout") and not pattern.pattern.regex.groups:
                urls.append(reverse(f"admin:{pattern.name}"))
            continue
        page = pages[str(pattern.pattern).strip("/").replace("/", "_")]
        pk = page.rows().values_list("pk", flat=True).first() or 1
        for route in filter(lambda each: each.name, pattern.url_patterns):
            names = {"operate": [each.name for each in page.operations], "text": list(page.texts)}
            extras = names.get(route.name.rpartition("_")[2])
            arguments = (
                [[pk] * route.pattern.regex.groups] if extras is None else [[pk, name] for name in extras]
            )
            urls += [reverse(f"admin:{route.name}", args=each) for each in arguments]
    return urls
