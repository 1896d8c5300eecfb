"""The syntax of an `--allow` value. This module loads no check, so that Helm can start first."""

import re

from postrender.errors import suggest_name
from postrender.preflight.check_names import CheckName

ALLOW_VARIABLE = "STORAGEGEN_ALLOW"

_OBJECT_NAME_PATTERN = r"[A-Za-z][A-Za-z0-9-]*/[^\s/,*]+"
# As in a finding (`Kind namespace/name`), or as for kubectl (`kind.group/name`).
_QUALIFIED_NAME_PATTERN = r"([A-Za-z][A-Za-z0-9-]*)[\w.-]*[\s/]+(?:[\w-]+/)?([^\s/,*]+)"


def find_syntax_error(value: str) -> str | None:
    """Describe why `value` is neither `CHECK` nor `CHECK=KIND/NAME`, or return None if it is."""
    check, separator, object_name = value.partition("=")
    if "," in value:
        return f"has the list {value!r}; repeat the flag for each item, or use ${ALLOW_VARIABLE}"
    if check not in CheckName:
        if "/" in check:
            return f"has {value!r}, which is not CHECK or CHECK=KIND/NAME; name the check first"
        return f"has the unknown check {check!r}; {suggest_name(check, list(CheckName))}"
    if not separator or re.fullmatch(_OBJECT_NAME_PATTERN, object_name):
        return None
    if match := re.fullmatch(_QUALIFIED_NAME_PATTERN, object_name.strip()):
        hint = f"did you mean '{check}={match[1]}/{match[2]}'?"
    else:
        hint = f"name one object, as in '{check}=pvc/data-db-0', or all with '{check}'"
    return f"has {value!r}, which is not CHECK=KIND/NAME; {hint}"
