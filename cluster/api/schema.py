"""Describes the routes for OpenAPI, from each view's `spec` (its body) and `shape` (its answer)."""

from collections.abc import Callable
from functools import cache
from typing import Any

from drf_spectacular.authentication import TokenScheme
from drf_spectacular.openapi import AutoSchema
from drf_spectacular.utils import OpenApiParameter, OpenApiResponse
from pydantic import create_model

from cluster.api import shapes
from cluster.schema.base import Spec

_DRY_RUN = OpenApiParameter("dry_run", bool, description="Change nothing, and answer with a preview.")
_RATIONED = ("/why/", "/fixes/", "/headroom/", "/report/", "/export/", "/usage/")
_RETRY_AFTER = {"Retry-After": {"description": "Seconds to wait.", "schema": {"type": "integer"}}}


class HashedTokenScheme(TokenScheme):
    target_class = "cluster.queries.callers.authentication.TokenAuthentication"
    priority = 0


@cache
def _as_edit(spec: type[Spec]) -> type[Spec]:
    """The address names the row, so the body need not."""
    required: dict[str, Any] = {name: (str, "") for name, f in spec.model_fields.items() if f.is_required()}
    return create_model(f"{spec.__name__}Edit", __base__=spec, **required) if required else spec


class Schema(AutoSchema):
    view: Any

    def get_request_serializer(self) -> Any:
        if self.method == "PATCH":
            return _as_edit(self.view.spec)
        return self.view.spec if getattr(self.view, "action", None) == "create" else None

    def get_response_serializers(self) -> Any:
        if self.method == "DELETE":
            return {204: None}
        if getattr(self.view, "action", None) == "create":
            return {200: self.view.shape, 201: self.view.shape}
        return self.view.shape

    def get_override_parameters(self) -> list[Any]:
        return [] if self.method == "GET" else [_DRY_RUN]

    def _get_serializer(self) -> Any:
        return self.view.shape

    def _get_response_bodies(self, direction: Any = "response") -> Any:
        """Any route may refuse, and any change may be a dry run."""
        bodies: dict[str, Any] = super()._get_response_bodies(direction)
        describe: Callable[..., Any] = self._get_response_for_code
        if self.method != "GET":
            preview = describe(shapes.Preview, "200")
            real = bodies.setdefault("200", preview)["content"]["application/json"]
            if bodies["200"] is not preview:
                real["schema"] = {"anyOf": [real["schema"], preview["content"]["application/json"]["schema"]]}
        refusal = OpenApiResponse(shapes.Error, "Refused; nothing was changed.")
        if self.method != "GET" or self.path.endswith(_RATIONED):
            busy = OpenApiResponse(shapes.Error, "Too many dry runs, reports or exports are under way.")
            bodies["429"] = describe(busy, "429", ["application/json"]) | {"headers": _RETRY_AFTER}
        return bodies | {"4XX": describe(refusal, "400", ["application/json"])}
