"""What a machine brings to a result: its libraries, our own code, and its GPU."""

import hashlib
from dataclasses import dataclass
from functools import cache
from importlib import import_module, metadata
from pathlib import Path

from ..engine import machine
from ..extensions import ENTRY_POINTS
from ..versions import installed_versions


@dataclass(frozen=True)
class Builder:
    """What a machine can do for one target."""

    target: str
    obstacle: str | None
    """Why it cannot build."""
    runs_engines: bool
    identity: dict[str, str | None]
    """What its engines depend on."""


@cache
def software() -> dict[str, str | None]:
    """What the stages before the build depend on."""
    versions = {
        name: found for name, found in installed_versions().items() if not name.startswith("tensorrt")
    }
    extensions = {
        x.value: x.dist.version if x.dist else None for x in metadata.entry_points(group=ENTRY_POINTS)
    }
    return {**versions, **extensions, "code": _code()}


def describe(target: str | None, refittable: bool = False) -> Builder:
    chosen = machine.find_target(target)
    obstacle, card = machine.why_cannot_build(chosen, refittable), machine.gpu()
    identity = {
        "target": chosen.name,
        "code": _code(),
        "tensorrt": None if obstacle else machine.tensorrt_version(chosen.module),
        "gpu": f"{card.name} {card.capability}" if card else None,
    }
    return Builder(chosen.name, obstacle, not obstacle and not machine.why_cannot_run(chosen), identity)


@cache
def _code() -> str:
    """A checkout changes without a change of version."""
    digest = hashlib.sha256()
    for package in ("pipeline", "plugins", "rewrites"):
        for path in sorted(Path(import_module(f"paddle2trt.{package}").__path__[0]).rglob("*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()[:16]
