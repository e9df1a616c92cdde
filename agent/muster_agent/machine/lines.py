"""Text as lines that keep their endings, where only a line feed ends one."""


def split_lines(text: str) -> list[str]:
    *whole, rest = text.split("\n")
    lines = [line + "\n" for line in whole]
    return [*lines, rest] if rest else lines


def terminated(line: str) -> str:
    return line if line.endswith("\n") else line + "\n"
