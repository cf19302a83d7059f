"""Configuration comes from the environment; docs/operations.md lists the variables."""

from datetime import timedelta
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import django_stubs_ext

from cluster.api import settings as api
from cluster.site import celery as _celery  # noqa: F401  (every process that changes rows must be able to wake a round)
from cluster.site import environment as env
from cluster.site.home import DATABASE_FILE, data_folder, private_file, secret_key

django_stubs_ext.monkeypatch()

TREADLE_HOME = data_folder()
TREADLE_RETENTION_DAYS = env.read("TREADLE_RETENTION_DAYS", env.number(0, 36_500), 30.0)
TREADLE_LOCK_SECONDS = env.read("TREADLE_LOCK_SECONDS", env.number(1, 86_400), 120.0)
TREADLE_AGENT_TIMEOUT = env.read("TREADLE_AGENT_TIMEOUT", env.number(3, 86_400), 60.0)
TREADLE_WEB_URL = env.read("TREADLE_WEB_URL", env.web_url, "")
TREADLE_PUBLIC_URL = env.read("TREADLE_PUBLIC_URL", env.public_url, "")

_MAIL = env.read("TREADLE_MAIL_URL", env.mail_url, None)
TREADLE_SENDS_MAIL = _MAIL is not None
globals().update(_MAIL or {})

TREADLE_OIDC: dict[str, Any] = {}
if _ISSUER := env.read("TREADLE_OIDC_ISSUER", env.issuer_url, ""):
    TREADLE_OIDC = {
        "issuer": _ISSUER,
        "client_id": env.required("TREADLE_OIDC_CLIENT_ID", str, by="TREADLE_OIDC_ISSUER"),
        "client_secret": env.read("TREADLE_OIDC_CLIENT_SECRET", str, None),
        "roles": env.required("TREADLE_OIDC_ROLES", env.role_grants, by="TREADLE_OIDC_ISSUER"),
        "scopes": env.read("TREADLE_OIDC_SCOPES", env.names, ["profile", "email"]),
        "groups_claim": env.read("TREADLE_OIDC_GROUPS_CLAIM", str, "groups"),
        "account_claim": env.read("TREADLE_OIDC_ACCOUNT_CLAIM", str, ""),
    }

SECRET_KEY = env.read("TREADLE_SECRET_KEY", str, "") or secret_key()
DEBUG = env.read("TREADLE_DEBUG", env.flag, False)
ALLOWED_HOSTS = env.read("TREADLE_ALLOWED_HOSTS", env.names, ["localhost", "127.0.0.1", "[::1]"])
ROOT_URLCONF = "cluster.site.urls"
WSGI_APPLICATION = "cluster.site.wsgi.application"
TIME_ZONE = env.read("TREADLE_TIME_ZONE", env.time_zone, "UTC")
USE_I18N = False

INSTALLED_APPS = [
    "cluster",
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "axes",
    "django_filters",
    "django_htmx",
    "django_tables2",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "rest_framework",
]
MIDDLEWARE = [
    "cluster.site.health.answer_probes",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "cluster.site.middleware.BodyLimit",
    "cluster.site.middleware.DatabaseOutage",
    "cluster.site.middleware.Rationing",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "axes.middleware.AxesMiddleware",
]

_DATABASE = env.read("DATABASE_URL", env.database, None) or env.embedded_database(private_file(DATABASE_FILE))
# Each thread keeps one connection, and replaces it when the server has been restarted.
DATABASES = {"default": _DATABASE | {"CONN_MAX_AGE": None, "CONN_HEALTH_CHECKS": True}}

CELERY_DB_REUSE_MAX = 10**9  # or each task would open a connection of its own
CELERY_TASK_DEFAULT_QUEUE = "treadle"
CELERY_TASK_IGNORE_RESULT = True
CELERY_TASK_PUBLISH_RETRY = False
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_WORKER_PREFETCH_MULTIPLIER = 1
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_BROKER_TRANSPORT_OPTIONS: dict[str, Any]
if CELERY_BROKER_URL := env.read("REDIS_URL", env.redis_url, ""):
    CELERY_BROKER_TRANSPORT_OPTIONS = {
        "global_keyprefix": "treadle:",
        "socket_timeout": 5,
        "socket_connect_timeout": 5,
        "socket_keepalive": True,
        # With it, a worker whose acknowledgement fails in an outage never takes another message.
        "ack_emulation": False,
    }
else:
    CELERY_BROKER_URL = "filesystem://localhost"
    CELERY_BROKER_TRANSPORT = "cluster.site.file_broker:Transport"
    CELERY_BROKER_TRANSPORT_OPTIONS = {
        "data_folder_in": str(data_folder("wakeups")),
        "data_folder_out": str(data_folder("wakeups")),
        "control_folder": str(data_folder("broker")),
    }

# A wheel carries templates and static files inside the package; a checkout has them beside it.
_PACKAGE = Path(__file__).resolve().parent.parent
_ASSETS = _PACKAGE if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent
STATIC_URL = "/static/"
STATICFILES_DIRS = [_ASSETS / "static"]
WHITENOISE_USE_FINDERS = True
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_ASSETS / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "libraries": {"treadle": "cluster.dashboard.templatetags"},
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
        },
    }
]

REST_FRAMEWORK = api.REST_FRAMEWORK
SPECTACULAR_SETTINGS = api.SPECTACULAR_SETTINGS

LOGIN_REDIRECT_URL = "/"
LOGOUT_REDIRECT_URL = "/accounts/login/"
AUTHENTICATION_BACKENDS = ["cluster.site.logins.AttemptLimit", "django.contrib.auth.backends.ModelBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("UserAttributeSimilarity", "MinimumLength", "CommonPassword", "NumericPassword")
]
# By name and address together, so that a stranger cannot lock an operator out.
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_CLIENT_IP_CALLABLE = "cluster.site.logins.client_address"
AXES_FAILURE_LIMIT = 10
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_LOCKOUT_TEMPLATE = "console/locked_out.html"
AXES_RESET_ON_SUCCESS = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_DISABLE_ACCESS_LOG = True
# The log names the user and the address. Passwords are always hidden.
AXES_SENSITIVE_PARAMETERS: list[str] = []
AXES_ENABLE_ADMIN = False

DATA_UPLOAD_MAX_MEMORY_SIZE = None  # cluster.site.middleware.BodyLimit has judged it, and gives a reason
DATA_UPLOAD_MAX_NUMBER_FIELDS = 20_000  # a form can tick thousands of nodes

if TREADLE_PUBLIC_URL:  # a proxy ends TLS, and only the proxy can reach the web server
    _HOST = urlsplit(TREADLE_PUBLIC_URL).hostname or ""
    ALLOWED_HOSTS.append(f"[{_HOST}]" if ":" in _HOST else _HOST)
    CSRF_TRUSTED_ORIGINS = [TREADLE_PUBLIC_URL]
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_HOST = urlsplit(TREADLE_PUBLIC_URL).netloc
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_HSTS_SECONDS = 365 * 86_400
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {"django.request": {"level": "ERROR"}},
}
