"""Takes the secrets out of a run's Sensitive values, so that the run can keep them out of all that it says."""

from muster_language import Sensitive, Value
from muster_model.redaction import Secrets


class RunSecrets(Secrets):
    """The secrets that came with the catalog, and those that the run has met since."""

    def add_value(self, value: Value) -> None:
        """Takes each string in the value for a secret."""
        if type(value) is Sensitive:
            self.add_value(value.value)
        elif type(value) in (list, dict):
            for item in value.values() if type(value) is dict else value:
                self.add_value(item)
        elif type(value) is str:
            self.add(value)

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
