"""Prints results as Markdown tables."""

from tests.support.tools import read_real_stream


def print_row(*cells):
    """Print one table row of `cells`."""
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*cells):
    """Start a table whose column titles are `cells`."""
    print_row(*cells)
    print("|---" * len(cells) + "|")


def print_stream_table(timings_by_stream):
    """Print `timings_by_stream`, with a column per corpus stream and a row per command label."""
    titles = (f"{name}, {format_size(read_real_stream(name))}" for name in timings_by_stream)
    print_header("Command", *titles)
    columns = list(timings_by_stream.values())
    for label in columns[0]:
        print_row(label, *(column[label] for column in columns))


def format_size(content):
    """Format the length of the bytes `content` in kilobytes."""
    return f"{len(content) / 1000:,.0f} kB"
