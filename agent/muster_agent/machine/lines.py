"""Text as lines that keep their endings, where only a line feed ends one."""


def split_lines(text: str) -> list[str]:
    *whole, rest = text.split("\n")
    return [line + "\n" for line in whole] + [rest] * bool(rest)


def terminated(line: str) -> str:
    return line if line.endswith("\n") else line + "\n"
