"""Regular expressions from the config, with a timeout against catastrophic backtracking."""

import re
import warnings
from collections.abc import Callable
lazy import signal

from postrender.errors import Error

MATCH_TIMEOUT_SECONDS = 0.25  # of CPU time, for one name
_REPEATED_GROUP_TOKENS = (")*", ")+", "){")
_PROBE_LENGTH = 63  # the maximum length of most Kubernetes names
_MAX_NAME_LENGTH = 253


class Pattern:
    """A compiled regular expression that matches whole names."""

    def __init__(self, text: str, make_error: Callable[[str], Error]) -> None:
        """Compile `text`. `make_error` adds the config location to an error message."""
        self._make_error = make_error
        try:
            # Python only warns about a POSIX class such as [[:digit:]], and then misparses it.
            with warnings.catch_warnings():
                warnings.simplefilter("error")
                self._compiled = re.compile(text)
        except (re.error, Warning, OverflowError, RecursionError) as error:
            raise make_error(
                f"not a Python regular expression ({error}); `.*` matches any text"
            ) from None
        has_repeated_group = any(token in text for token in _REPEATED_GROUP_TOKENS)
        # Most patterns have too few quantifiers to be slow, so they skip the cost of a timer.
        self._needs_timer = has_repeated_group or "(?" in text or sum(map(text.count, "*+?{(")) > 3
        if has_repeated_group:
            # A run of one character makes `(a+)+b` backtrack. Probe for that at load time, so that
            # the error does not first appear with some later chart.
            for character in sorted(set(re.findall(r"[-.a-z0-9]", text + "a0"))):
                self.fullmatch(character * _PROBE_LENGTH + "\n")

    def fullmatch(self, name: str) -> bool:
        """Return whether the whole of `name` matches. Raise an Error on timeout."""
        if not self._needs_timer and len(name) <= _MAX_NAME_LENGTH:
            return bool(self._compiled.fullmatch(name))
        try:
            previous_handler = signal.signal(signal.SIGVTALRM, self._raise_timeout)
        except ValueError:  # signals need the main thread, which has already rendered once
            return bool(self._compiled.fullmatch(name))
        try:
            signal.setitimer(signal.ITIMER_VIRTUAL, MATCH_TIMEOUT_SECONDS)
            return bool(self._compiled.fullmatch(name))
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
            signal.signal(signal.SIGVTALRM, previous_handler)

    def _raise_timeout(self, *_: object) -> None:
        raise self._make_error(
            "this regular expression takes too long, as it can match the same text in too many "
            "ways; simplify it, as `(a+)+b` to `a+b`"
        )
