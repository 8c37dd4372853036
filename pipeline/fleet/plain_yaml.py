"""YAML in which every scalar is text, so that the option decides its type.

By YAML's own guesses, the name 1.10 would be 1.1, the name `no` false, and the range 1:2:4 the number 3724.
"""

from collections.abc import Hashable
from pathlib import Path
from typing import Any

import yaml

from ..errors import BadInputError

_MERGE, _NULL = "tag:yaml.org,2002:merge", "tag:yaml.org,2002:null"


class _Loader(yaml.SafeLoader):
    yaml_implicit_resolvers = {  # noqa: RUF012
        first: [(tag, pattern) for tag, pattern in resolvers if tag in (_MERGE, _NULL)]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        seen: set[Hashable] = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.tag != _MERGE:
                if key.value in seen:
                    raise yaml.MarkedYAMLError(
                        problem=f"the key {key.value} stands twice", problem_mark=key.start_mark
                    )
                seen.add(key.value)
        return node


for _kind in ("int", "float", "bool"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_kind}", lambda loader, node: node.value)


def read_yaml(path: Path) -> Any:
    try:
        return yaml.load(path.read_bytes(), _Loader)
    except OSError as error:
        raise BadInputError(f"Cannot read {path}: {error.strerror}. Name a job file or a folder.") from None
    except yaml.reader.ReaderError as error:
        raise BadInputError(
            f"{path} is not UTF-8 text ({error.reason}, at position {error.position}). "
            "Name a job file that is saved as UTF-8, or a folder of models."
        ) from None
    except yaml.MarkedYAMLError as error:
        mark: Any = error.problem_mark
        # As a literal, the line shows its tabs and no-break spaces.
        line = "".join(mark.buffer.rstrip("\0").splitlines()[mark.line : mark.line + 1])[:100]
        raise BadInputError(
            f"{path} is not valid YAML: {error.problem}. "
            f"See line {mark.line + 1}, column {mark.column + 1}: {line!r}"
        ) from None
