"""The Ruby programs with which the agent runs modules' facts, types and providers."""

import os
from collections.abc import Callable

_PACKAGED_RUBY = "/opt/puppetlabs/puppet/bin/ruby"


def find_ruby(which: Callable[[str], str | None]) -> str | None:
    """Prefers the Ruby of Puppet's or OpenVox's own package, which has the library and the gems that modules expect."""
    return which(_PACKAGED_RUBY) or which("ruby")


def ruby_command(script: str, which: Callable[[str], str | None]) -> list[str] | None:
    ruby = find_ruby(which)
    return [ruby, "-W0", os.path.join(os.path.dirname(__file__), script)] if ruby else None
