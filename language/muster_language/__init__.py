"""Puppet's language: code and facts in, catalog out.

The rest of muster uses only the names in `__init__.pyi`. Each is loaded when it is first asked for, so that an agent
which needs a few kinds of value does not load a compiler.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
