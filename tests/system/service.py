"""The daemon from outside: its socket without a client in between, and its processes as /proc shows them."""

import contextlib
import json
import socket
from pathlib import Path
from typing import Any

from harness import SPIN, spin_job

Json = dict[str, Any]


class Refused(Exception):
    """The error's name and its message, as in "Denied: only members..."."""


class Connection(contextlib.AbstractContextManager["Connection"]):
    def __init__(self, path: Path) -> None:
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.connect(str(path))
        self.socket.settimeout(300)
        self.received = b""

    def __exit__(self, *_: object) -> None:
        self.socket.close()

    def write(self, data: bytes) -> None:
        """A daemon that refuses may hang up before it has taken everything, and its reason is still there to read."""
        with contextlib.suppress(BrokenPipeError, ConnectionResetError):
            self.socket.sendall(data)

    def send(self, method: str, attached: bytes = b"", more: bool = False, **parameters: Any) -> None:
        call: Json = {"method": f"org.hone.{method}", "parameters": parameters, "more": more}
        if attached:
            call |= {"upgrade": True, "attached": len(attached)}
        self.write(json.dumps(call).encode() + b"\0" + attached)

    def receive(self) -> Json:
        """The next reply's parameters. EOFError if the daemon has hung up."""
        while b"\0" not in self.received:
            try:
                data = self.socket.recv(1 << 16)
            except ConnectionResetError:
                data = b""
            if not data:
                raise EOFError
            self.received += data
        text, _, self.received = self.received.partition(b"\0")
        reply = json.loads(text)
        parameters: Json = reply["parameters"]
        if "error" in reply:
            raise Refused(f"{reply['error'].rpartition('.')[2]}: {parameters.get('message', parameters)}")
        return parameters

    def call(self, method: str, attached: bytes = b"", **parameters: Any) -> Json:
        self.send(method, attached, **parameters)
        return self.receive()

    def submit(self, source: str = SPIN, settings: Json | None = None, **changes: Any) -> int:
        job = {"source": "job.cl"} | spin_job(**changes)
        return int(self.call("Submit", job=job, files={"job.cl": source}, settings=settings)["id"])

    def finish(self, job: int) -> Json:
        """The job's last report."""
        self.send("Watch", more=True, id=job)
        while (report := self.receive())["state"] in ("queued", "running") and "error" not in report:
            continue
        return report


def process_status(pid: int) -> dict[str, str]:
    """Empty for a process that has ended."""
    try:
        lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    except (FileNotFoundError, ProcessLookupError):
        return {}
    status = {name: value.strip() for name, _, value in (line.partition(":") for line in lines)}
    return {} if status["State"].startswith("Z") else status


def workers(pid: int) -> list[int]:
    everyone = (int(path.name) for path in Path("/proc").glob("[0-9]*"))
    return [other for other in everyone if process_status(other).get("PPid") == str(pid)]


def resident_mib(pid: int) -> float:
    return int(process_status(pid)["VmRSS"].split()[0]) / 1024


def descriptors(pid: int) -> int:
    return len(list(Path(f"/proc/{pid}/fd").iterdir()))
