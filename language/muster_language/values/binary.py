"""Binary values."""

from binascii import b2a_base64


class Binary:
    """A sequence of bytes, whose text is Base64."""

    __slots__ = ("data",)

    def __init__(self, data: bytes) -> None:
        self.data = data

    def __hash__(self) -> int:
        return hash(self.data)

    def __eq__(self, other: object) -> bool:
        return type(other) is Binary and self.data == other.data

    def __str__(self) -> str:
        return b2a_base64(self.data, newline=False).decode()

    def __repr__(self) -> str:
        return f'Binary("{self}")'
