"""Reduces Helm's errors to text that cannot contain a secret.

Argo CD shows an error to everyone who can view the Application. A template can print any value in
any encoding, so this is an allowlist: whatever it does not match is omitted.
"""

import re
from contextlib import suppress

from postrender.argocd.repository import Repository
from postrender.errors import Error

_TEMPLATE_LOCATION = r"(?<![\w.-])[\w.-]+/((?:charts/[\w.-]+/)*templates/[\w./-]+)(?::\d+){0,2}"
_SAFE_PATTERNS = (
    _TEMPLATE_LOCATION,
    r"(?:execution|YAML parse|parse) error",
    r"at <[.$][\w.$]*>",
    r"\bline \d+",
    r"nil pointer|wrong type for value|can't evaluate field|no template|function \S+ not defined",
    r"did not find expected key|mapping values are not allowed|unknown anchor|cannot unmarshal",
    r"values don't meet the specifications of the schema|- at '[\w./-]*'|missing propert(?:y|ies)",
    r"failed parsing --set(?:-string|-file)? data|failed to parse|values(?:-\d+)?\.yaml",
    r"chart requires kubeVersion: [-+<>=~^|., \dvx*]+|invalid kube version",
    r"Chart\.(?:yaml|lock)|chart\.metadata\.\w+ (?:is required)?|cannot load|is out of sync",
    r"missing in charts/ directory|can't get a valid version|no repository definition",
    r"not a valid chart repository|could not download|not found|library charts are not installable",
    r"401 Unauthorized|403 Forbidden|404 Not Found|no such host|connection refused|certificate",
)
_MAX_STDERR_LENGTH = 20_000


def summarize_helm_error(stderr: str, repository: Repository) -> str:
    """Return the safe fragments of Helm's `stderr`. `repository` has the chart's templates."""
    stderr = stderr[:_MAX_STDERR_LENGTH]
    matches = re.finditer("|".join(_SAFE_PATTERNS), stderr)
    fragments = list(dict.fromkeys(match[0].strip() for match in matches))
    if literal := _find_literal_message(stderr, repository):
        fragments.append(literal)
    summary = " … ".join(fragments) or "no safe detail"
    return f"{summary}. The rest may quote a secret; run the same Helm command yourself to see it"


def _find_literal_message(stderr: str, repository: Repository) -> str | None:
    """Return the message of a `required` or `fail`, if it is a string literal in its template."""
    if match := re.search(rf"execution error at \({_TEMPLATE_LOCATION}\): (.+)", stderr):
        template_path, literal = match[1], f'"{match[2]}"'
        with suppress(OSError, Error):
            if literal.encode() in repository.read(template_path):
                return literal
    return None
