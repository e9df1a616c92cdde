"""Which release of muster this agent is."""

from muster_proto.runtime.children import python_command
from muster_proto.runtime.programs import run_program

QUESTION = "from importlib.metadata import version; print(version('muster'))"


def installed_release() -> str:
    """A child asks, since the modules that read a package's metadata would stay in an idle agent's memory."""
    return run_program(python_command("-c", QUESTION), timeout=None).stdout.decode().strip()
