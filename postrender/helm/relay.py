"""The post-renderer that Helm runs: it forwards stdin to storagegen, and the reply to stdout.

It runs as a script. Its only argument is the descriptor of an inherited socket.
"""

import socket
import sys

START_MARKER = b"."  # distinguishes an empty stream from a relay that never ran
END_MARKER = b"\0complete"  # detects a truncated reply, which Helm 3 would deploy

if __name__ == "__main__":
    with socket.socket(fileno=int(sys.argv[1])) as channel:
        channel.sendall(START_MARKER + sys.stdin.buffer.read())
        channel.shutdown(socket.SHUT_WR)
        reply = channel.makefile("rb").read()
    if not reply.endswith(END_MARKER):
        sys.exit("storagegen was interrupted")
    sys.stdout.buffer.write(reply.removesuffix(END_MARKER))
