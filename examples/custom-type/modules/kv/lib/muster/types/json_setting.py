"""One top-level key of a JSON file."""

import json

from muster import Change, ResourceError, ResourceType


class JsonSetting(ResourceType):
    parameters = ("ensure", "path", "key", "value")

    def parse(self, resource):
        if not (resource.text("path") or "").startswith("/"):
            raise ResourceError("path must be an absolute path")
        present = resource.choice("ensure", ("present", "absent"), "present") == "present"
        if present and "value" not in resource.parameters:
            raise ResourceError("value is needed")
        return {
            "path": resource.text("path"),
            "key": resource.text("key") or resource.title,
            "value": resource.parameters["value"] if present else None,
        }

    def relations(self, spec):
        yield "require", ("file", spec["path"])

    def watched(self, spec):
        yield spec["path"]

    def observe(self, spec):
        try:
            return json.loads(self.system.read(spec["path"]) or "{}")
        except ValueError:
            raise ResourceError(f"{spec['path']} is not JSON") from None

    def plan(self, spec, document):
        key, value = spec["key"], spec["value"]
        if document.get(key) != value:
            wanted = {**document, key: value}
            if value is None:
                del wanted[key]
            text = json.dumps(wanted, indent=2) + "\n"
            yield Change("value", document.get(key), value, lambda: self.system.write(spec["path"], text))
