"""The Ruby programs with which the agent runs modules' facts, types and providers."""

import os
from collections.abc import Callable

_PACKAGED_RUBY = "/opt/puppetlabs/puppet/bin/ruby"


def ruby_command(script: str, which: Callable[[str], str | None]) -> list[str] | None:
    """Prefers the Ruby of Puppet's or OpenVox's own package, which has the library and the gems that modules expect."""
    ruby = which(_PACKAGED_RUBY) or which("ruby")
    return [ruby, "-W0", os.path.join(os.path.dirname(__file__), script)] if ruby else None
