"""One trial: a starting state and some resources, drawn from a seed."""

import random
import shlex

from muster_agent.resource import Resource
from muster_agent.survey import as_code


class Trial(random.Random):
    """A generator draws from it, and adds to its `setup` script and its `resources`."""

    def __init__(self, family, seed):
        super().__init__(f"{family} {seed}")
        self.name = f"{family}:{seed}"
        self.setup = []
        self.files = {}
        self.resources = []
        self.noop = False

    def chance(self, share):
        return self.random() < share

    def pick(self, *values):
        return self.choice(values)

    def rarely(self, usual, *odd):
        """Mostly one of `usual`, and now and then a value that is bad or strange."""
        return self.choice(odd) if self.chance(0.1) else self.choice(usual)

    def some(self, share, **parameters):
        """Each of the parameters, with that chance."""
        return {name: value for name, value in parameters.items() if self.chance(share)}

    def lines(self, choices, most):
        return "".join(f"{line}\n" for line in self.sample(choices, self.randint(0, min(most, len(choices)))))

    def shell(self, command, share=1.0):
        if self.chance(share):
            self.setup.append(command)

    def write(self, path, text):
        self.files[path] = text
        self.shell(f"printf %s {shlex.quote(text)} >{path}")

    def declare(self, type_name, title, /, **parameters):
        given = {name: value for name, value in parameters.items() if value is not None}
        self.resources.append(Resource(type_name, title, given))

    def declared(self, type_name):
        return [each for each in self.resources if each.type == type_name]

    def catalog(self):
        resources = [
            {"type": each.type.capitalize(), "title": each.title, "parameters": each.parameters, "tags": []}
            for each in self.resources
        ]
        return {"name": "web1.example.com", "environment": "production", "resources": resources, "edges": []}

    def __str__(self):
        code = "".join(" ".join(as_code(each).split("\n  ")).replace("\n}", " }") for each in self.resources)
        return "".join(f"$ {line}\n" for line in self.setup) + code + ("(noop)\n" if self.noop else "")
