"""For callers finding their way: the browsable page, and the answer to an address that is no route."""

from django.contrib.auth.views import redirect_to_login
from django.http import HttpResponsePermanentRedirect
from django.http.response import HttpResponseBase
from drf_spectacular.views import SpectacularSwaggerSplitView
from rest_framework import exceptions
from rest_framework.request import Request
from rest_framework.views import APIView

from scheduler.language.errors import shown


class Docs(SpectacularSwaggerSplitView):
    url_name = "api:schema"

    def handle_exception(self, exc: Exception) -> HttpResponseBase:  # type: ignore[override]
        if isinstance(exc, exceptions.NotAuthenticated):
            return redirect_to_login(self.request.get_full_path())
        return super().handle_exception(exc)


class NoSuchRoute(APIView):
    schema = None

    def get(self, request: Request) -> HttpResponseBase:
        if not request.path.endswith("/"):
            # Django's own redirect is a 301, which clients follow by turning a POST into a GET.
            address = request.get_full_path(force_append_slash=True)
            return HttpResponsePermanentRedirect(address, preserve_request=True)
        raise exceptions.NotFound(f"there is no route {shown(request.path)}; /api/v1/docs/ lists them")

    post = put = patch = delete = get
