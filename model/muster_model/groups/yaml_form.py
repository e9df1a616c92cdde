"""Groups as YAML, in which `!secret` marks a secret."""

from typing import Any, Final

import yaml

from muster_model.errors import Refused
from muster_model.groups.group import SECRET, is_secret
from muster_model.groups.hierarchy import Hierarchy

SIZE_LIMIT: Final = 4 * 2**20
_TAG: Final = "!secret"


class _Loader(yaml.SafeLoader):
    """Leaves dates as text, and refuses a key that is written twice, since the first would be lost."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key in (key for key, _ in node.value if isinstance(key, yaml.ScalarNode) and key.value != "<<"):
            if key.value in seen:
                raise yaml.MarkedYAMLError(problem=f"{key.value[:100]!r} is there twice", problem_mark=key.start_mark)
            seen.add(key.value)
        return super().construct_mapping(node, deep)

    def construct_secret(self, node: yaml.Node) -> dict[str, Any]:
        if isinstance(node, yaml.MappingNode):
            return {SECRET: self.construct_mapping(node, deep=True)}
        if isinstance(node, yaml.SequenceNode):
            return {SECRET: self.construct_sequence(node, deep=True)}
        return {SECRET: node.value or None}


class _Dumper(yaml.SafeDumper):
    """Writes a secret as its tag alone."""

    def represent_hash(self, value: dict[str, Any]) -> yaml.Node:
        return self.represent_scalar(_TAG, "") if is_secret(value) else self.represent_dict(value)

    def ignore_aliases(self, data: Any) -> bool:
        return True


_Loader.add_constructor(_TAG, _Loader.construct_secret)
_Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda loader, node: node.value)
_Dumper.add_representer(dict, _Dumper.represent_hash)


def read_yaml(text: str, source: str) -> Any:
    """A refusal quotes none of the text, which may hold secrets."""
    if len(text) > SIZE_LIMIT:
        raise Refused(f"{source} is larger than its limit of {SIZE_LIMIT:,} characters")
    try:
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f":{error.problem_mark.line + 1}" if error.problem_mark else ""
        raise Refused(f"{source}{line}: {error.problem}") from None
    except (yaml.YAMLError, ValueError, RecursionError):
        raise Refused(f"{source} has a character or a number that YAML can't hold, or nests too deep") from None


def write_yaml(value: Any) -> str:
    return yaml.dump(value, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=120)


def read_groups(text: str, source: str) -> Hierarchy:
    """An empty file is refused, lest a failed export remove every group."""
    document = read_yaml(text, source)
    if not isinstance(document, dict) or document.keys() != {"groups"}:
        raise Refused(f"{source} must hold one key, `groups`. For no group at all, write `groups: {{}}`")
    groups = document["groups"]
    if not isinstance(groups, dict) or not all(isinstance(name, str) for name in groups):
        raise Refused(f"{source}: `groups` must be a hash of each group by its name, which is a string")
    try:
        return Hierarchy.read(groups)
    except Refused as error:
        raise Refused(f"{source}: {error}") from None
