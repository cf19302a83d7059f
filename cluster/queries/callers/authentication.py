"""Who is calling, for both HTTP APIs. What they may change is decided by the operations."""

from typing import TYPE_CHECKING

from django.contrib.auth.models import User
from rest_framework import authentication, exceptions, permissions

from cluster.models import Token
from cluster.queries.callers.access import token_for

if TYPE_CHECKING:  # these modules import this one, through the settings
    from rest_framework.request import Request
    from rest_framework.views import APIView


class TokenAuthentication(authentication.TokenAuthentication):
    """`Authorization: Token SECRET`."""

    def authenticate_credentials(self, key: str) -> tuple[User, Token]:
        if token := token_for(key):
            return token.user, token
        raise exceptions.AuthenticationFailed("This token is not known, has expired or has been revoked.")


class CanRead(permissions.BasePermission):
    """The least that any route asks, the agents' own apart. A token that is limited to a node never passes."""

    message = "This takes the 'read' permission."

    def has_permission(self, request: "Request", view: "APIView") -> bool:
        limited = isinstance(request.auth, Token) and bool(request.auth.node)
        return not limited and request.user.has_perm("cluster.read")
