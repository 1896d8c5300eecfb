"""Translates the arguments that helmfile passes to the helm-diff plugin's `diff upgrade`."""

from collections.abc import Iterator

from postrender.helm.command import requires_value

# These control only how helm-diff approximates the cluster or formats its output.
_IGNORED_SWITCHES = (
    *("--allow-unreleased", "--color", "--no-color", "--disable-validation", "--include-crds"),
    *("--include-tests", "--normalize-manifests", "--show-secrets", "--show-secrets-decoded"),
    *("--strip-trailing-cr", "--suppress-secrets", "-q", "--three-way-merge"),
)
_IGNORED_OPTIONS = (
    *("--context", "-C", "--find-renames", "-D"),
    *("--api-versions", "-a", "--kube-version"),
)
# The lines that these suppress may be secret, so they select `--brief`, which shows no lines.
_SUPPRESSION_OPTIONS = ("--suppress", "--suppress-output-line-regex")


def translate_arguments(arguments: list[str]) -> Iterator[str]:
    """Yield the arguments of `storagegen diff` that correspond to helm-diff's `arguments`."""
    tokens = iter(arguments)
    for token in tokens:
        flag, separator, value = token.partition("=")
        if flag in _IGNORED_SWITCHES:
            continue
        if flag not in (*_IGNORED_OPTIONS, *_SUPPRESSION_OPTIONS, "--output"):
            yield token
            if not separator and requires_value(flag, "upgrade"):
                yield next(tokens, "")
            continue
        value = value if separator else next(tokens, "")
        if flag in _SUPPRESSION_OPTIONS or (flag, value) == ("--output", "simple"):
            yield "--brief"
        elif flag == "--output" and value in ("json", "markdown"):
            yield f"--output={value}"
