"""The newer name of the library for promise modules."""

import importlib
import sys

sys.modules[__name__] = importlib.import_module("cfengine")
