"""A Puppet value as the command line shows it."""

from typing import Any

from muster.output.json_text import json_bytes
from muster_language import Deferred, Sensitive, Value, to_rich_data


def shown_data(value: Value, reveal: bool = False) -> Any:
    """Puppet's rich data. A Sensitive value stays hidden unless `reveal` is given."""
    return to_rich_data(_without_sensitive(value, reveal))


def _without_sensitive(value: Value, reveal: bool) -> Value:
    if type(value) is Sensitive:
        return _without_sensitive(value.value, reveal) if reveal else repr(value)
    if type(value) is Deferred:
        return Deferred(value.name, _without_sensitive(value.arguments, reveal))
    if type(value) is list:
        return [_without_sensitive(item, reveal) for item in value]
    if type(value) is dict:
        return {_without_sensitive(key, reveal): _without_sensitive(item, reveal) for key, item in value.items()}
    return value


def as_text(data: Any, as_json: bool) -> bytes:
    """JSON, or else a string as it is and anything else as YAML."""
    if as_json:
        return json_bytes(data)
    if type(data) is str:
        return (data.removesuffix("\n") + "\n").encode(errors="replace")
    import yaml

    class Dumper(yaml.SafeDumper):
        """A YAML writer that repeats a shared value, where PyYAML would write an anchor."""

        def ignore_aliases(self, data: Any) -> bool:
            return True

    text = yaml.dump(data, Dumper=Dumper, sort_keys=False, allow_unicode=True)
    return text.removesuffix("...\n").encode(errors="replace")
