"""The events that concern a label: its own, and those in which a node gained or lost it."""

import json
from functools import reduce
from operator import or_

from django.db.models import Q, QuerySet, TextField, Value
from django.db.models.fields.json import KeyTransform
from django.db.models.functions import Cast, Coalesce, StrIndex
from django.db.models.lookups import GreaterThan

from cluster.models import Event

_MOST_NAMES = 10


def about_label(events: QuerySet[Event], name: str) -> QuerySet[Event]:
    """Under its former names too."""
    found, until = Q(), Q()
    for _ in range(_MOST_NAMES):
        renaming = Event.objects.filter(until, kind="label", name=name, action="renamed").last()
        since = Q(id__gte=renaming.id) if renaming else Q()
        moved = Q(kind="node") & (_listed_in("before", name) ^ _listed_in("after", name))
        found |= since & until & (Q(kind="label", name=name) | moved)
        if not renaming:
            break
        name, until = renaming.before["name"], Q(id__lt=renaming.id)
    return events.filter(found)


def _listed_in(side: str, name: str) -> Q:
    """SQLite cannot look into a JSON list, but a label has no quotes, so its quoted text is found in no other."""
    text = Coalesce(Cast(KeyTransform("labels", side), TextField()), Value(""), output_field=TextField())
    spellings = {json.dumps(name), json.dumps(name, ensure_ascii=False)}
    return reduce(or_, (Q(GreaterThan(StrIndex(text, Value(each)), 0)) for each in spellings))
