"""The errors that are reported to users. Only `cli.main` prints them."""

lazy from difflib import get_close_matches


class Error(Exception):
    """An expected failure. The message names the location and the fix, never a Secret's value."""

    exit_code = 1


class UsageError(Error):
    """An invalid command line."""

    exit_code = 2


def suggest_name(name: str, known_names: list[str]) -> str:
    """Return a hint for the unknown `name`: the closest of `known_names`, or else all of them."""
    names_by_lowercase = {known_name.lower(): known_name for known_name in known_names}
    if matches := get_close_matches(name.lower(), names_by_lowercase, n=1):
        return f"did you mean '{names_by_lowercase[matches[0]]}'?"
    return f"the choices are: {', '.join(known_names)}" if known_names else "there are none"
