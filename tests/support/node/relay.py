"""A TCP relay from the host's loopback interface to the node's.

A socket stays in the network namespace in which it was created. The node therefore accepts the
host's connections on an inherited socket, and connects to the same port in its own namespace.
One kubeconfig is valid on both sides, and TLS passes through unchanged.
"""

import socket
from contextlib import suppress
from threading import Thread


def start_relay(listener):
    """Forward each connection of `listener` to the same address in this network namespace."""

    def accept_connections():
        while True:
            client, _ = listener.accept()
            Thread(target=_relay_connection, args=(client,), daemon=True).start()

    Thread(target=accept_connections, daemon=True).start()


def _relay_connection(client):
    with client, suppress(OSError), socket.create_connection(client.getsockname()) as server:
        for connection in (client, server):
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        request_thread = Thread(target=_copy_stream, args=(client, server), daemon=True)
        request_thread.start()
        _copy_stream(server, client)
        request_thread.join()


def _copy_stream(source, destination):
    with suppress(OSError):
        while chunk := source.recv(65536):
            destination.sendall(chunk)
    with suppress(OSError):
        destination.shutdown(socket.SHUT_WR)
