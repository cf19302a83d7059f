"""Reading the environment. A bad value ends the process with one line that names the variable."""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

import environ

T = TypeVar("T")
D = TypeVar("D")
_FLAGS = dict.fromkeys(("1", "true", "yes", "on"), True) | dict.fromkeys(("0", "false", "no", "off"), False)


def read(name: str, parse: Callable[[str], T], default: D) -> T | D:
    """An empty variable counts as unset. The value is not shown, since it may hold a password."""
    if not (text := os.environ.get(name, "").strip()):
        return default
    try:
        return parse(text)
    except ValueError as error:
        sys.exit(f"treadle: {name}: {error}")


def flag(text: str) -> bool:
    if text.lower() not in _FLAGS:
        raise ValueError("expected true or false")
    return _FLAGS[text.lower()]


def number(least: float, most: float) -> Callable[[str], float]:
    def parse(text: str) -> float:
        try:
            if least <= float(text) <= most:
                return float(text)
        except ValueError:
            pass
        raise ValueError(f"expected a number from {least:,} to {most:,}")

    return parse


def names(text: str) -> list[str]:
    return text.replace(",", " ").split()


def time_zone(text: str) -> str:
    try:
        return ZoneInfo(text).key
    except (KeyError, ValueError, OSError):
        raise ValueError("expected a time zone, such as Europe/Paris") from None


def _is_url(text: str, *schemes: str) -> bool:
    try:
        url = urlsplit(text)
        return url.scheme in schemes and url.port != 0
    except ValueError:
        return False


def public_url(text: str) -> str:
    origin = text.removesuffix("/").lower()
    if not _is_url(origin, "https") or origin != f"https://{urlsplit(origin).netloc}" or "@" in origin:
        raise ValueError("expected https://HOST or https://HOST:PORT, with no path")
    return origin


def web_url(text: str) -> str:
    if not _is_url(text, "http", "https"):
        raise ValueError("expected http://HOST:PORT or https://HOST")
    return text.rstrip("/")


def redis_url(text: str) -> str:
    if not _is_url(text, "redis", "rediss", "redis+socket"):
        raise ValueError("expected redis://HOST:PORT/NUMBER (or rediss:// for TLS)")
    return text


def database(text: str) -> dict[str, Any]:
    """As Django's settings describe one."""
    if _is_url(text, "postgres", "postgresql") and (config := environ.Env.db_url_config(text))["NAME"]:
        # Without these, a server that has vanished keeps its clients waiting for hours.
        patience = {"connect_timeout": 5, "keepalives_idle": 30, "tcp_user_timeout": 60_000}
        return {**config, "OPTIONS": patience | config.get("OPTIONS", {})}
    if text.startswith("sqlite:///") and (path := Path(text.removeprefix("sqlite:///")).absolute()):
        try:
            if not path.exists():
                path.touch(0o600)
        except OSError as error:
            raise ValueError(f"{path}: {error.strerror}") from None
        return embedded_database(path)
    raise ValueError("expected postgres://USER:PASSWORD@HOST:PORT/NAME or sqlite:////PATH")


def embedded_database(path: Path) -> dict[str, Any]:
    return {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": path,
        "OPTIONS": {
            # In the default mode, a transaction that reads and then writes fails at once instead of waiting.
            "transaction_mode": "IMMEDIATE",
            "timeout": 60,
            "init_command": "PRAGMA journal_mode=WAL;PRAGMA synchronous=FULL;",
        },
    }
