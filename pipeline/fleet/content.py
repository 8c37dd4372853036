"""The files that a step reads, known by their bytes and not by their place."""

import hashlib
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import onnx
from onnx.external_data_helper import ExternalDataInfo, uses_external_data

from ..released import FILES as RELEASED
from ..source import Source


@dataclass(frozen=True)
class Files:
    folder: Path
    names: tuple[str, ...]
    """The files in the folder that count. Only these travel to another machine."""
    tail: str = ""
    """What follows the folder in the option's value, such as "model.json" or "rules.py:NAME"."""

    @classmethod
    def at(cls, path: Path, suffix: str = "") -> "Files":
        """One file, or the files of a folder."""
        if path.is_dir():
            return cls(path, tuple(sorted(x.name for x in path.iterdir() if x.is_file())))
        return cls(path.parent, (path.name,), path.name + suffix)

    @classmethod
    def of_model(cls, source: Source) -> "Files":
        """The program, its weights, and the settings that a suite ships beside them."""
        folder, name = source.program.parent, source.program.name
        weights = _external_data(source.program) if name.endswith(".onnx") else source.weight_files
        return cls(folder, (name, *(x for x in (*weights, *RELEASED) if (folder / x).is_file())), name)

    @property
    def value(self) -> str:
        return str(self.folder / self.tail)


def map_files(value: Any, function: Callable[[Files], Any]) -> Any:
    """The same lists and dicts, with something else in the place of each Files."""
    if isinstance(value, Files):
        return function(value)
    if isinstance(value, Mapping):
        return {key: map_files(item, function) for key, item in value.items()}
    return [map_files(item, function) for item in value] if isinstance(value, list | tuple) else value


def digest_file(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(2**20):
            digest.update(block)
    return digest.hexdigest()


class Digests:
    """Within one run, a file is read again only if it has changed. A new run trusts no file's times."""

    def __init__(self) -> None:
        self._read = lru_cache(1024)(lambda path, *stamp: digest_file(Path(path)))

    def of_file(self, path: Path) -> str:
        stat = path.stat()
        return self._read(str(path), stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)

    def of_value(self, value: Any) -> str:
        plain = map_files(
            value, lambda x: [x.tail, {name: self.of_file(x.folder / name) for name in x.names}]
        )
        return hashlib.sha256(json.dumps(plain, sort_keys=True).encode()).hexdigest()

    def match(self, folder: Path, wanted: Mapping[str, str]) -> bool:
        try:
            return all(self.of_file(folder / name) == digest for name, digest in wanted.items())
        except OSError:
            return False


def _external_data(path: Path) -> list[str]:
    try:
        tensors = onnx.load(path, format="protobuf", load_external_data=False).graph.initializer
        places = {ExternalDataInfo(x).location for x in tensors if uses_external_data(x)}
    except Exception:  # export names what is wrong with the file
        return []
    return sorted(x for x in places if not Path(x).is_absolute() and ".." not in Path(x).parts)
