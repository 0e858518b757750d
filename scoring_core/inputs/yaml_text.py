"""Loads YAML with every value as text, and within limits that no file can get round."""

from collections.abc import Hashable
from typing import Any, ClassVar

import yaml

MAX_DEPTH = 20
MAX_VALUES = 100_000  # counted with aliases expanded


def load_text(content: bytes, max_bytes: int) -> Any:
    """Mappings, lists, texts and None. Raises `ValueError` for a faulty or oversized document."""
    if len(content) > max_bytes:
        raise ValueError(f"over {max_bytes:,} bytes")
    try:
        _refuse_oversize(content)
        return yaml.load(content, _TextLoader)
    except yaml.YAMLError as error:
        raise ValueError(str(error)) from error


def load_trusted_text(content: bytes) -> Any:
    """As `load_text`, for the package's own files. It checks nothing, and takes far less time."""
    return yaml.load(content, _QuickTextLoader)


class _TextLoader(yaml.SafeLoader):
    """Leaves scalars as text for the model to convert: YAML 1.1 misreads `no`, `010` and `1:30`."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {  # type: ignore[misc]
        first: [each for each in resolvers if each[0].endswith((":null", ":merge"))]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(None, None, f"{key.value} twice", key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


# PyYAML's wheels include libyaml, whose messages say too little for files that people write.
class _QuickTextLoader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
    yaml_implicit_resolvers = _TextLoader.yaml_implicit_resolvers


def _refuse_tricks(event: Any, open_anchors: list[str | None]) -> None:
    if getattr(event, "tag", None) not in (None, "tag:yaml.org,2002:str"):
        raise yaml.MarkedYAMLError(None, None, "a tag, or unquoted text with !", event.start_mark)
    if isinstance(event, yaml.AliasEvent) and event.anchor in open_anchors:
        raise yaml.YAMLError(f"&{event.anchor}, a value that holds itself")


def _refuse_oversize(content: bytes) -> None:
    count = 0
    open_collections: list[tuple[str | None, int]] = []
    sizes: dict[str | None, int] = {}
    for event in yaml.parse(content, _TextLoader):
        count += sizes.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        _refuse_tricks(event, [anchor for anchor, _ in open_collections])
        if isinstance(event, yaml.CollectionStartEvent):
            open_collections.append((event.anchor, count))
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = open_collections.pop()
            sizes[anchor] = count - before
        if len(open_collections) > MAX_DEPTH or count > MAX_VALUES:
            raise yaml.YAMLError(f"over {MAX_DEPTH} levels or {MAX_VALUES:,} values")
