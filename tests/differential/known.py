"""The differences that are on purpose."""


def known_reason(trial, result):
    return None
