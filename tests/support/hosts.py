"""Hosts of a test's own: network namespaces that reach nothing but each other."""

import os
import secrets
import shutil
import signal
import subprocess
from contextlib import suppress

from support.pipeline import wait_until


def can_make_hosts():
    if not shutil.which("ip") or os.geteuid() != 0:
        return False
    return subprocess.run(["unshare", "--net", "--mount", "true"], capture_output=True).returncode == 0


class Host:
    """Has only loopback until it is joined to another. Put `prefix` before a command to run it there."""

    def __init__(self):
        self.name = f"ks{secrets.token_hex(4)}"
        self.prefix = ["ip", "netns", "exec", self.name]

    def __enter__(self):
        subprocess.run(["ip", "netns", "add", self.name], check=True)
        self.ip("link set lo up")
        return self

    def __exit__(self, *_):
        wait_until(lambda: not self._kill_tenants(), 30)
        subprocess.run(["ip", "netns", "delete", self.name], check=True)

    def ip(self, command):
        subprocess.run(["ip", "-n", self.name, *command.split()], check=True)

    def join(self, address, other, other_address):
        self.ip(f"link add cable type veth peer name cable netns {other.name}")
        for host, own in (self, address), (other, other_address):
            host.ip(f"address add {own}/24 dev cable")
            host.ip("link set cable up")

    def throttle(self, rate):
        limit = f"qdisc add dev cable root tbf rate {rate} burst 128kb latency 100ms"
        subprocess.run(["tc", "-n", self.name, *limit.split()], check=True)

    def _kill_tenants(self):
        """Whatever runs in this namespace was started there by the test."""
        tenants = subprocess.check_output(["ip", "netns", "pids", self.name]).split()
        for pid in tenants:
            with suppress(ProcessLookupError):
                os.kill(int(pid), signal.SIGKILL)
        return tenants
