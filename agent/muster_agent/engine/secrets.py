"""Takes the secrets out of a run's Sensitive values, so that the run can keep them out of all that it says."""

from muster_language import Deferred, Sensitive, Value, pairs
from muster_model.redaction import Secrets


class RunSecrets(Secrets):
    """The secrets that came with the catalog, and those that the run has met since."""

    def add_value(self, value: Value) -> None:
        """Takes each string and number in the value for a secret."""
        if type(value) is Sensitive:
            self.add_value(value.value)
        elif type(value) in (list, dict):
            for item in value.values() if type(value) is dict else value:
                self.add_value(item)
        elif type(value) is str:
            self.add_sensitive(value)
        elif type(value) in (int, float):
            self.add(str(value))

    def held_by(self, value: Value) -> bool:
        """Whether a value has a secret anywhere in it."""
        if not self._forms or value is None or type(value) is bool:
            return False
        if type(value) is dict:
            return any(self.held_by(key) or self.held_by(item) for key, item in pairs(value))
        if type(value) is list:
            return any(map(self.held_by, value))
        if type(value) is Deferred:
            return self.held_by(value.arguments)
        return self.within(str(value))

    def unwrap(self, value: Value) -> tuple[Value, bool]:
        """The value without its Sensitive wrappers, and whether it had any. What they held is noted as secret."""
        if type(value) is Sensitive:
            self.add_value(value)
            return self.unwrap(value.value)[0], True
        if type(value) is list:
            items = [self.unwrap(item) for item in value]
            return [item for item, _ in items], any(secret for _, secret in items)
        if type(value) is dict:
            items, secret = self.unwrap(list(value.values()))
            return dict(zip(value, items, strict=True)), secret
        return value, False
