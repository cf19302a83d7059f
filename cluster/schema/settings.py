"""The `settings` section."""

from typing import Literal

from pydantic import Field

from cluster.schema import fields as f
from cluster.schema.base import Spec
from scheduler.language.limits import MAX_RESOURCE_TYPES


class SettingsSpec(Spec):
    placement: Literal["pack", "spread", "gpu_pack"] = "pack"
    host_wait: f.Seconds = 3
    rack_wait: f.Seconds = 3
    hold_wait: f.Seconds = 60
    ageing: f.Seconds = 86_400
    usage_half_life: f.Seconds = 7 * 86_400
    preemption: bool = False
    preemption_wait: f.Seconds = 30
    preemption_grace: f.Seconds = 15
    paused: bool = False
    resource_types: list[f.ResourceType] = Field(default=[], max_length=MAX_RESOURCE_TYPES)
    """Types to show even while no node offers them."""
