from tests.support.declaring import release
from tests.support.machine import machine

__all__ = ["machine", "release"]
