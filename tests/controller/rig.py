"""A real `rdctl run` process, and embedded switches without traffic for it to control."""

import contextlib
import os
import signal
import socket
import subprocess
import sys
import urllib.request
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from rdcommon import yamlfile
from rdctl.api import client
from rdctl.config.schema import Config
from rdswitch.p4runtime.server import Server
from rdswitch.virtual import VirtualSwitch
from tests.support.lab import eventually

RDCTL = [sys.executable, "-m", "rdctl"]

CONFIG = """\
# The edge.
metrics: off
period: 100ms
defaults:
  k: 2   # as agreed
  d: 10ms
switches:
  s1:
    target: embedded
    address: 127.0.0.1:9559
    forwarding: {pairs: [[1, 2]]}
    links:
      1: {rate: 100Mbit}
      2: {rate: 20Mbit}   # the uplink
"""


def parse(text, path="c.yaml"):
    return yamlfile.Document.parse(Path(path), text).validate(Config)


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return f"127.0.0.1:{probe.getsockname()[1]}"


def fetch_metrics(address):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(f"http://{address}/metrics", timeout=10) as response:
        return response.read().decode()


def scrape(address):
    """Each sample's value, by its name and then its labels' values in the labels' order."""
    return {
        (sample.name, *(sample.labels[key] for key in sorted(sample.labels))): sample.value
        for family in text_string_to_metric_families(fetch_metrics(address))
        for sample in family.samples
    }


class Switch(VirtualSwitch):
    """Served on loopback. It counts what controllers do to it."""

    def __init__(self, address="127.0.0.1:0", credentials=None, loaded=None, device_id=1):
        super().__init__([1, 2, 3])
        if loaded:
            self.service.set_pipeline(*loaded)
        self.updates, self.queue_sets = [], 0
        write, set_queues = self.service.write, self._queues.set

        def counted_write(updates):
            self.updates += updates
            write(updates)

        def counted_set(request):
            self.queue_sets += 1
            set_queues(request)

        self.service.write, self._queues.set = counted_write, counted_set
        self.server = Server(self.service, self._queues, address, device_id, credentials)
        self.address = self.server.address

    def d_limit(self, port):
        return self.get_queues()["ports"][str(port)]["queues"][1]["limit_bytes"]


class Daemon:
    def __init__(self, config, path, log, *options):
        self.socket, self._log = path, log
        with log.open("w") as output:
            self.process = subprocess.Popen(
                [*RDCTL, "run", config, "--socket", path, *options], stderr=output
            )

    @property
    def log(self):
        return self._log.read_text()

    def ask(self, command, **arguments):
        return client.request(self.socket, {"command": command, **arguments})

    def reach(self, state, switch="s1"):
        """Wait until this daemon answers on its socket with the switch in that state."""

        def reached():
            assert self.process.poll() is None, self.log
            with contextlib.suppress(client.UserError):
                shown = client.request(self.socket, {"command": "show"}, timeout_s=0.5)
                found = self.process.pid == shown["pid"] and self.health(switch, shown)
                return found and found["state"] == state and found

        return eventually(reached, 60)

    def health(self, switch="s1", shown=None):
        switches = (shown or self.ask("show"))["switches"]
        return next((each for each in switches if each["name"] == switch), None)

    def says(self, words):
        return eventually(lambda: words in self.log, 30)

    def tick(self, count=4, switch="s1"):
        goal = self.health(switch)["ticks"] + count
        eventually(lambda: self.health(switch)["ticks"] >= goal)

    def settings(self):
        links = self.ask("show")["links"]
        return {f"{link['switch']}:{link['port']}": (link["k"], link["d_ms"]) for link in links}

    def signal(self, number):
        self.process.send_signal(number)

    def kill(self):
        self.signal(signal.SIGKILL)
        self.process.wait()


class Site:
    """A directory with a config, and whatever was started from it."""

    def __init__(self, directory, cleanup):
        self.directory, self._cleanup = directory, cleanup
        self.config = directory / "ratedelay.yaml"
        self.socket = directory / "control.sock"
        self._daemons = 0

    def switch(self, *arguments, **options):
        switch = Switch(*arguments, **options)
        self._cleanup.callback(switch.server.stop)
        return switch

    def configure(self, switch, text=CONFIG):
        self.config.write_text(text.replace("127.0.0.1:9559", switch.address))
        return switch

    def edit(self, old, new):
        text = self.config.read_text()
        assert old in text
        self.config.write_text(text.replace(old, new))

    def start(self, *options, config=None, socket=None):
        self._daemons += 1
        log = self.directory / f"{self._daemons}.log"
        daemon = Daemon(config or self.config, socket or self.socket, log, *options)
        self._cleanup.callback(lambda: print(daemon.log))
        self._cleanup.callback(daemon.kill)
        return daemon

    def running(self, text=CONFIG):
        switch = self.configure(self.switch(), text)
        daemon = self.start()
        daemon.reach("primary")
        return switch, daemon

    def rdctl(self, *words, **environment):
        return subprocess.run(
            [*RDCTL, *map(str, words)],
            env=os.environ | {"RDCTL_SOCKET": str(self.socket)} | environment,
            capture_output=True,
            text=True,
            timeout=60,
        )
