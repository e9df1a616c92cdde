"""Reads Puppet's csr_attributes.yaml: what a node asks to have in its certificate, and shows to an autosign policy."""

from pathlib import Path
from typing import Final

import yaml

from muster_proto.errors import Refused

SECTIONS: Final = ("extension_requests", "custom_attributes")


def read_csr_attributes(path: Path) -> tuple[dict[str, str], dict[str, str]]:
    """The extensions and the attributes. Every value stays the text that was written, so 010 is not 8."""
    try:
        document = yaml.load(path.read_bytes(), yaml.BaseLoader) or {}
    except OSError as error:
        raise Refused(f"Cannot read {path}: {error.strerror}") from None
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        raise Refused(f"{path}{f':{mark.line + 1}' if mark else ''}: this is not valid YAML") from None
    if not isinstance(document, dict) or not document.keys() <= set(SECTIONS):
        raise Refused(f"{path} may hold only {' and '.join(SECTIONS)}")
    sections = [document.get(name) or {} for name in SECTIONS]
    for name, section in zip(SECTIONS, sections, strict=True):
        if not isinstance(section, dict) or not all(isinstance(value, str) for value in section.values()):
            raise Refused(f"{path}: {name} must be a hash of single values")
    return sections[0], sections[1]
