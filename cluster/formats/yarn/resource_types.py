"""resource-types.xml."""

import re
from functools import partial

from cluster.formats.yarn.amounts import Warn, in_own_unit
from cluster.formats.yarn.properties import Properties
from cluster.formats.yarn.schedulers.queues import comma_list
from scheduler.language.errors import InputError, shown
from scheduler.language.resources import resource_type

KEY = "yarn.resource-types"
_NAME = re.compile(r"([A-Za-z0-9][A-Za-z0-9.-]*/)?[A-Za-z][\w.-]*", re.ASCII)


def read(properties: Properties) -> None:
    types = properties.take(KEY, _types) or {}
    for name, kind in types.items():
        properties.take(f"{KEY}.{name}.units", partial(in_own_unit, kind, 1))
    if types:
        properties.draft.whole_sections["settings"] = {"resource_types": list(dict.fromkeys(types.values()))}


def _types(text: str, warn: Warn) -> dict[str, str]:
    types = {}
    for name in comma_list(text):
        if not _NAME.fullmatch(name):
            raise InputError(f"{shown(name)} is not a resource type: write NAME or DOMAIN/NAME")
        if (kind := resource_type(name)) in ("cpu", "memory"):
            warn(f"{name} always exists, and Hadoop refuses to have it declared")
        else:
            types[name] = kind
    return types
