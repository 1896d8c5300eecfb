"""The messages that generators and transforms produce in addition to their output."""


class Diagnostic:
    """A message that `explain` prints. The other commands print it only if it is a warning."""

    def __init__(self, text: str, *, subject: object = None, is_warning: bool = False) -> None:
        self.text = text
        self.subject = subject
        self.is_warning = is_warning

    def format_message(self) -> str:
        """Return the text, prefixed with the subject if there is one."""
        return f"{self.subject}: {self.text}" if self.subject else self.text
