"""A Helm command line, parsed as Helm parses it."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace

from postrender.errors import UsageError
from postrender.system.go_compat import parse_go_bool, parse_go_duration

# A flag and its value (None if it was given without one), or `_OPERAND` and a positional argument.
type Argument = tuple[str, str | None]

EMPTY_CHART = os.path.join(os.path.dirname(__file__), "charts", "storagegen")

_OPERAND = ""
# Helm removes these flags from a plugin's arguments, and exports these variables instead.
_VARIABLE_BY_CONNECTION_FLAG = {
    "--namespace": "HELM_NAMESPACE",
    "--kubeconfig": "KUBECONFIG",
    "--kube-context": "HELM_KUBECONTEXT",
    "--kube-apiserver": "HELM_KUBEAPISERVER",
    "--kube-token": "HELM_KUBETOKEN",
    "--kube-as-user": "HELM_KUBEASUSER",
    "--kube-as-group": "HELM_KUBEASGROUPS",
    "--kube-ca-file": "HELM_KUBECAFILE",
    "--kube-tls-server-name": "HELM_KUBETLS_SERVER_NAME",
    "--kube-insecure-skip-tls-verify": "HELM_KUBEINSECURE_SKIP_TLS_VERIFY",
}
_STORAGEGEN_OPTIONS = "--allow --config --config-set --phase --recreate --release"
_HELM_OPTIONS = """
    --api-versions --burst-limit --ca-file --cascade --cert-file --color --colour --content-cache
    --description --history-max --key-file --keyring --kube-version --labels --name-template
    --output --output-dir --password --post-renderer --post-renderer-args --qps --registry-config
    --repo --repository-cache --repository-config --set --set-file --set-json --set-literal
    --set-string --show-only --timeout --username --values --version
"""
_FLAGS_WITH_VALUE = {
    *_STORAGEGEN_OPTIONS.split(),
    *_HELM_OPTIONS.split(),
    *_VARIABLE_BY_CONNECTION_FLAG,
} - {"--kube-insecure-skip-tls-verify"}
_FLAG_BY_SHORTHAND = {
    "a": "--api-versions",
    "c": "--config",
    "f": "--values",
    "g": "--generate-name",
    "h": "--help",
    "i": "--install",
    "l": "--labels",
    "n": "--namespace",
    "o": "--output",
    "s": "--show-only",
}
CLEANUP_FLAG = "--cleanup-on-fail"
RENDERER_FLAGS = ("--post-renderer", "--post-renderer-args")
CHART_SOURCE_FLAGS = (
    *("--repo", "--version", "--devel", "--username", "--password", "--pass-credentials"),
    *("--ca-file", "--cert-file", "--key-file", "--insecure-skip-tls-verify", "--plain-http"),
    *("--registry-config", "--repository-cache", "--repository-config"),
)
_VALUES_FLAGS = ("--values", "--set", "--set-file", "--set-json", "--set-literal", "--set-string")
_RENDERING_FLAGS = (_OPERAND, "--", "--name-template", "--enable-dns", "--skip-schema-validation")
_ATOMIC_FLAGS = ("--atomic", "--rollback-on-failure")
_OUTPUT_FILTER_FLAGS = (
    "--show-only",
    "--skip-tests",
    "--no-hooks",
    "--hide-secret",
    "--output-dir",
)


def requires_value(flag: str, verb: str) -> bool:
    """Return whether `flag` of `helm verb` takes the next argument as its value."""
    if flag == "--server-side":  # a boolean in these two commands, and a string in the others
        return verb not in ("install", "template")
    return flag in _FLAGS_WITH_VALUE


def split_verb(argv: list[str]) -> tuple[str, list[str]]:
    """Return the subcommand in `argv`, or "" if there is none, and the other arguments.

    Flags may precede the subcommand, as in `helm --kube-context prod upgrade`.
    """
    tokens = iter(argv)
    operands = (value for flag, value in _parse_arguments("", tokens) if flag == _OPERAND)
    verb = next(operands, None) or ""
    trailing = list(tokens)
    leading_count = len(argv) - len(trailing) - bool(verb)
    return verb, argv[:leading_count] + trailing


@dataclass(frozen=True)
class HelmCommand:
    """A subcommand and its arguments in order, with shorthand flags expanded. It is immutable."""

    verb: str
    arguments: tuple[Argument, ...]

    @classmethod
    def parse(cls, verb: str, argv: list[str]) -> HelmCommand:
        """Parse `argv`, the arguments of `helm verb`."""
        return cls(verb, tuple(_parse_arguments(verb, iter(argv))))

    def to_argv(self) -> list[str]:
        """Format the arguments. Omit connection flags, so that no process list shows a token."""
        arguments = self.remove_flags(*_VARIABLE_BY_CONNECTION_FLAG).arguments
        return [_format_argument(flag, value) for flag, value in arguments]

    def to_environment(self) -> dict[str, str]:
        """Return the environment variables that are equivalent to the connection flags.

        As in Helm, an empty value clears the flag's variable, except that an empty `--kubeconfig`
        leaves $KUBECONFIG in effect.
        """
        for value in self.get_values("--kube-insecure-skip-tls-verify"):
            if parse_go_bool(value) is None:  # Helm would read the variable as false
                raise UsageError(
                    f"--kube-insecure-skip-tls-verify takes true or false, not {value!r}"
                )
        variables = {
            variable: self.get_value(flag)
            for flag, variable in _VARIABLE_BY_CONNECTION_FLAG.items()
            if self.get_values(flag)
        }
        if groups := self.get_values("--kube-as-group"):
            variables["HELM_KUBEASGROUPS"] = ",".join(groups)
        if variables.get("KUBECONFIG") == "":
            del variables["KUBECONFIG"]
        return variables

    def get_values(self, flag: str) -> list[str]:
        """Return the value of each occurrence of `flag`. A flag without a value is "true"."""
        return [
            "true" if value is None else value for name, value in self.arguments if name == flag
        ]

    def get_value(self, flag: str, default: str = "") -> str:
        """Return the value of the last occurrence of `flag`, or `default`."""
        return [default, *self.get_values(flag)][-1]

    def is_enabled(self, *flags: str) -> bool:
        """Return whether any of `flags` is true or selects a mode, as `--dry-run=server` does."""
        return any(
            value not in ("", "none") and parse_go_bool(value) is not False
            for value in map(self.get_value, flags)
        )

    def select_flags(self, *flags: str) -> HelmCommand:
        """Return a copy that has only the arguments of `flags`."""
        selected = (argument for argument in self.arguments if argument[0] in flags)
        return replace(self, arguments=tuple(selected))

    def remove_flags(self, *flags: str) -> HelmCommand:
        """Return a copy without any occurrence of `flags`."""
        remaining = (argument for argument in self.arguments if argument[0] not in flags)
        return replace(self, arguments=tuple(remaining))

    def with_flag(self, flag: str, value: str | None = None) -> HelmCommand:
        """Return a copy in which `flag` occurs once, with `value`."""
        return replace(self, arguments=((flag, value), *self.remove_flags(flag).arguments))

    def with_repeated_flag(self, flag: str, value: str) -> HelmCommand:
        """Return a copy with `flag=value` ahead of any other occurrence of `flag`."""
        return replace(self, arguments=((flag, value), *self.arguments))

    @property
    def operands(self) -> list[str]:
        """The positional arguments."""
        return self.get_values(_OPERAND)

    @property
    def takes_chart(self) -> bool:
        """False for the commands that work from a stored revision."""
        return self.verb not in ("rollback", "uninstall")

    @property
    def release_name(self) -> str:
        """The name of the release, or "" if Helm will generate one."""
        operands = self.operands
        if not self.takes_chart:
            return operands[0] if operands else ""
        if len(operands) > 1:
            return operands[0]
        name_template = self.get_value("--name-template")
        return "" if "{{" in name_template else name_template

    @property
    def timeout(self) -> float:
        """The value of `--timeout`, in seconds."""
        text = self.get_value("--timeout", "5m")
        if (seconds := parse_go_duration(text)) is None:
            raise UsageError(f"--timeout takes a duration, such as 90s or 5m, not {text!r}")
        return seconds

    @property
    def is_atomic(self) -> bool:
        """Whether Helm rolls back after a failure."""
        return self.is_enabled(*_ATOMIC_FLAGS)

    @property
    def waits(self) -> bool:
        """Whether Helm waits until the release's objects are ready."""
        return self.is_atomic or (
            self.is_enabled("--wait") and self.get_value("--wait") != "hookOnly"
        )

    @property
    def reuses_values(self) -> bool:
        """Whether Helm renders with the user-supplied values of the previous revision."""
        if self.verb != "upgrade" or self.is_enabled("--reset-values"):
            return False
        has_values = bool(self.select_flags(*_VALUES_FLAGS).arguments)
        return not has_values or self.is_enabled("--reuse-values", "--reset-then-reuse-values")

    @property
    def can_run_concurrently(self) -> bool:
        """False if two runs would share a file offset, or would both write to the chart."""
        shares_descriptor = any("/dev/fd/" in argument for argument in self.to_argv())
        return not (shares_descriptor or self.is_enabled("--dependency-update"))

    def with_operands(self, *operands: str) -> HelmCommand:
        """Return a copy whose positional arguments are `operands`."""
        flags = self.remove_flags(_OPERAND).arguments
        return replace(self, arguments=(*flags, *((_OPERAND, operand) for operand in operands)))

    def disable_rollback(self) -> HelmCommand:
        """Return a copy without `--atomic`. Add `--wait`, which `--atomic` implies."""
        command = self.remove_flags(*_ATOMIC_FLAGS)
        return command.with_flag("--wait") if self.is_atomic and not command.waits else command

    def disable_waiting(self) -> HelmCommand:
        """Return a copy without the flags that make Helm wait for readiness."""
        return self.remove_flags("--wait", "--wait-for-jobs", *_ATOMIC_FLAGS)

    def with_empty_chart_for(self, owner: str) -> HelmCommand:
        """Return a copy with `EMPTY_CHART` if the only operand is the release name `owner`."""
        is_operand_chart = self.is_enabled("--generate-name") or self.get_values("--name-template")
        if not self.takes_chart or self.operands != [owner] or is_operand_chart:
            return self
        return replace(self, arguments=(*self.arguments, (_OPERAND, EMPTY_CHART)))

    def as_template(self) -> HelmCommand:
        """Return the `helm template` command that prints every object of the same chart."""
        if self.verb == "template":
            return self.remove_flags(*_OUTPUT_FILTER_FLAGS, "--dependency-update")
        command = self.select_flags(*_RENDERING_FLAGS, *_VALUES_FLAGS, *CHART_SOURCE_FLAGS)
        return replace(command, verb="template")

    def as_upgrade(self) -> HelmCommand:
        """Return the `helm upgrade` command for the same release, chart and values."""
        if self.verb == "upgrade":
            return self
        arguments = self.remove_flags(
            "--replace", "--generate-name", "--name-template", "--server-side"
        ).arguments
        if len(self.operands) < 2:  # the name came from --name-template
            arguments = ((_OPERAND, self.release_name), *arguments)
        return HelmCommand("upgrade", arguments)


def _format_argument(flag: str, value: str | None) -> str:
    if value is None:
        return flag
    return value if flag == _OPERAND else f"{flag}={value}"


def _parse_arguments(verb: str, tokens: Iterator[str]) -> Iterator[Argument]:
    """Parse `tokens` lazily, by the rules of Go's pflag."""
    for token in tokens:
        if token == "--":
            yield from [(token, None), *((_OPERAND, operand) for operand in tokens)]
        elif token.startswith("--"):
            flag, separator, value = token.partition("=")
            yield flag, value if separator else _consume_value(flag, verb, tokens)
        elif token.startswith("-") and token != "-":
            yield from _parse_shorthands(token[1:], verb, tokens)
        else:
            yield _OPERAND, token


def _parse_shorthands(letters: str, verb: str, tokens: Iterator[str]) -> Iterator[Argument]:
    """Parse combined shorthand flags, the last of which may have a value: `-ifvalues.yaml`."""
    while letters:
        flag, letters = _FLAG_BY_SHORTHAND.get(letters[0], "-" + letters[0]), letters[1:]
        if letters and (requires_value(flag, verb) or letters[0] == "="):
            yield flag, letters.removeprefix("=")
            return
        yield flag, _consume_value(flag, verb, tokens)


def _consume_value(flag: str, verb: str, tokens: Iterator[str]) -> str | None:
    """Return the next of `tokens` if `flag` requires a value."""
    if not requires_value(flag, verb):
        return None
    if (value := next(tokens, None)) is None:
        raise UsageError(f"{flag} needs a value")
    return value
