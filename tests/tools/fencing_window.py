"""Measure what Helm still writes after a whole machine was frozen for longer than the lease.

Run it as `python -m tests.tools.fencing_window [ROUNDS]`. Unlike Ctrl-Z, such a freeze stops the
watchdog too, so on resumption the watchdog and Helm race. Helm is resumed first.
"""

import os
import signal
import statistics
import sys
import time
from pathlib import Path

from tests.support.gateway import start_gateway
from tests.support.objects import make_config_map
from tests.support.process import wait_until
from tests.support.release import Release
from tests.support.standalone import iter_helms

_LEASE_SECONDS = 2
_OBJECT_COUNT = 200


def _list_descendants(pid):
    children = [*path.read_text().split() for path in Path(f"/proc/{pid}/task").glob("*/children")]
    return [*(int(child), *_list_descendants(child)) for child in children]


def _is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def measure_window(release, gateway, version):
    """Return the seconds for which Helm outlives the freeze, and the writes that it sends then."""
    writes = []

    def record_write(request, forward):
        if request.is_write and "configmaps" in request.url:
            writes.append(request)
        return forward()

    gateway.rule = record_write
    env = gateway.env | {"STORAGEGEN_LEASE_SECONDS": str(_LEASE_SECONDS)}
    with release.start("upgrade", f"--set=a=v{version}", env=env) as process:
        wait_until(lambda: writes)
        pids = [process.pid, *_list_descendants(process.pid)]
        (helm_pid,) = (
            pid
            for pid in pids
            if Path(f"/proc/{pid}/exe").resolve() == release.helm.binary.resolve()
        )
        for pid in pids:
            os.kill(pid, signal.SIGSTOP)
        time.sleep(_LEASE_SECONDS + 1)
        writes.clear()
        start = time.perf_counter()
        for pid in sorted(pids, key=lambda pid: pid != helm_pid):
            os.kill(pid, signal.SIGCONT)
        while _is_running(helm_pid):
            time.sleep(0.0002)
        window = time.perf_counter() - start
        assert process.wait(timeout=60) == 1, release.log
    return window, len(writes)


def main():
    """Print the median and the maximum of both measures for each Helm."""
    round_count = int(sys.argv[1]) if sys.argv[1:] else 10
    objects = [
        make_config_map(f"c{n}", data={"a": "{{ .Values.a }}x"}) for n in range(_OBJECT_COUNT)
    ]
    for helm, cluster, directory in iter_helms():
        release = Release(helm, cluster, cluster.create_namespace(), directory)
        release.configure("")
        release.set_objects(*objects).run("install")
        with start_gateway(cluster) as gateway:
            results = [measure_window(release, gateway, version) for version in range(round_count)]
        windows, counts = zip(*results, strict=True)
        print(
            f"{helm.name}: Helm ends after {statistics.median(windows) * 1000:.0f} ms "
            f"(at most {max(windows) * 1000:.0f} ms), with {statistics.median(counts):g} writes "
            f"(at most {max(counts)})"
        )


if __name__ == "__main__":
    main()
