"""The baseline for reads: a DRF view with two indexed queries, on Carimbo's web server and with no middleware."""

import sys

import django
from django.conf import settings
from django.core.management import call_command
from django.urls import path


def routes():
    from rest_framework.response import Response
    from rest_framework.views import APIView

    from accounts.models import Account
    from issuance.models import Reference

    class Bare(APIView):
        def get(self, request, account, pk):
            return Response(
                {"account": Account.objects.get(pk=account).name, "ref": Reference.objects.get(pk=pk).value}
            )

    return [path("<int:account>/<uuid:pk>", Bare.as_view())]


if __name__ == "__main__":
    django.setup()
    urlpatterns = routes()
    settings.ROOT_URLCONF, settings.MIDDLEWARE = __name__, []
    call_command("web", bind=sys.argv[1])
