"""Django REST framework's settings. Read while Django starts, so it imports nothing of Django's."""

from typing import Any

REST_FRAMEWORK: dict[str, Any] = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "cluster.queries.callers.authentication.TokenAuthentication",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["cluster.queries.callers.authentication.CanRead"],
    "DEFAULT_PARSER_CLASSES": ["cluster.api.parsers.JsonParser", "cluster.api.parsers.YamlParser"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_CONTENT_NEGOTIATION_CLASS": "cluster.api.parsers.Negotiation",
    "DEFAULT_METADATA_CLASS": None,
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "cluster.api.errors.answer",
    "UNICODE_JSON": False,  # an error may quote an unpaired surrogate, which UTF-8 cannot carry
}
SPECTACULAR_SETTINGS: dict[str, Any] = {
    "TITLE": "Treadle",
    "DESCRIPTION": (
        "Bodies are entries of the cluster document, as JSON or YAML; only the keys given change. "
        "Amounts in answers are plain numbers: cores, MiB, counts."
    ),
    "VERSION": "1",
    "OAS_VERSION": "3.1.0",
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "COMPONENT_SPLIT_PATCH": False,
    "POSTPROCESSING_HOOKS": [],
    "SERVE_INCLUDE_SCHEMA": False,
    "SERVE_PERMISSIONS": REST_FRAMEWORK["DEFAULT_PERMISSION_CLASSES"],
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
    "SWAGGER_UI_SETTINGS": {"deepLinking": True, "validatorUrl": None},
}
