"""The node process, which the supervisor runs in private namespaces with its own arguments."""

import logging
import os
import socket
import sys
import time
import traceback

from tests.support.node.client import Node
from tests.support.node.csi_driver import LoopDriver
from tests.support.node.isolation import NODE_NAME, isolate_node
from tests.support.node.relay import start_relay
from tests.support.node.servers import Servers
from tests.support.node.sidecars import Sidecars
from tests.support.node.state import StateDirectory, read_if_exists, write_atomically

_POLL_INTERVAL_SECONDS = 0.25


def run_node(state, listener):
    """Run the node under `state`, and serve its API on `listener`, until a server exits."""
    isolate_node(state)
    logging.basicConfig(
        filename=state.logs / "csi.log", level=logging.INFO, format="%(asctime)s %(message)s"
    )
    node = Node(state, listener.getsockname()[1])
    servers, driver = Servers(node), LoopDriver(state)
    sidecars = Sidecars(node, driver)
    servers.start_all_but_kubelet()
    start_relay(listener)
    node.create_driver_objects()
    driver.start_server()
    while True:
        servers.check_running()
        sync_frequency = state.desired_sync_frequency.read_text()
        if sync_frequency != read_if_exists(state.current_sync_frequency):
            driver.registered.clear()
            servers.restart_kubelet(sync_frequency)
            servers.wait_until(lambda: driver.registered.is_set() and _is_schedulable(node))
            write_atomically(state.current_sync_frequency, sync_frequency)
        sidecars.reconcile_volumes()
        time.sleep(_POLL_INTERVAL_SECONDS)


def _is_schedulable(cluster):
    node = cluster.call_api("GET", "nodes", NODE_NAME)
    if not node or node["spec"].get("taints"):
        return False
    conditions = node["status"].get("conditions", [])
    return any((item["type"], item["status"]) == ("Ready", "True") for item in conditions)


if __name__ == "__main__":
    try:
        run_node(StateDirectory(sys.argv[1]), socket.socket(fileno=int(sys.argv[2])))
    finally:
        traceback.print_exc()
        os._exit(1)  # A normal exit would wait for the gRPC server's threads.
