"""Who gets a page. Every route but those for logging in passes through `guarded`."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib.auth.models import User
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import BadRequest, PermissionDenied
from django.http import Http404, HttpRequest, HttpResponseBase, HttpResponseRedirect
from django.urls import Resolver404, resolve, reverse
from django.utils.cache import add_never_cache_headers
from django.views.decorators.http import require_http_methods
from django_htmx.http import HttpResponseClientRedirect
from django_htmx.middleware import HtmxDetails

View = Callable[..., HttpResponseBase]


class Visit(HttpRequest):
    """A request that has passed the guard."""

    user: User
    htmx: HtmxDetails


def guarded(view: View, permission: str = "read") -> View:
    view = require_http_methods(["GET", "HEAD", "POST"])(view)

    @wraps(view)
    def guard(request: Any, **arguments: Any) -> HttpResponseBase:
        if not request.user.is_authenticated:
            if not request.htmx:
                return redirect_to_login(request.get_full_path())
            # A redirect would put the login form inside the page that asked.
            page = request.htmx.current_url_abs_path or "/"
            refusal = HttpResponseClientRedirect(redirect_to_login(page).url)
            refusal.status_code = 401
            return refusal
        for needed in ("read", permission):
            if not request.user.has_perm(f"cluster.{needed}"):
                raise PermissionDenied(f"This takes the '{needed}' permission, which {request.user} lacks.")
        if "%00" in request.META.get("QUERY_STRING", ""):
            raise BadRequest("The address has a NUL in it.")
        response = view(request, **arguments)
        add_never_cache_headers(response)
        return response

    return guard


def unknown(request: Visit) -> HttpResponseBase:
    """The last route, so that strangers cannot tell which addresses exist."""
    try:
        if not request.path.endswith("/") and resolve(f"{request.path_info}/").url_name != "unknown":
            return HttpResponseRedirect(request.get_full_path(force_append_slash=True))
    except Resolver404:
        pass
    raise Http404


def refusal_status(request: Visit, status: int = 400) -> int:
    """htmx shows only successes, and a mistake that the page explains in place is no failure of the page."""
    return 200 if request.htmx else status


def address(name: str, /, *arguments: object, **query: Any) -> str:
    return reverse(name, args=arguments, query=query or None)
