"""Runs contrib/slurm/hone-array on a real one-node Slurm, which it starts on loopback and stops again.

Run it as root, after `apt-get install slurmctld slurmd slurm-client munge`.
"""

import contextlib
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "system"))
from harness import BIN, ROOT, Hone, spin_job, until  # noqa: E402

SHARDS = 3
WORK = [40, 35, 30, 25, 20, 15, 10, 1]

CONFIG = """
ClusterName=hone
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket={folder}/munge.sock
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
ReturnToService=2
NodeName={host} NodeAddr=127.0.0.1 CPUs=2
PartitionName=main Nodes=ALL Default=YES State=UP
"""


def free_ports() -> list[int]:
    with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as other:
        return [one.getsockname()[1], other.getsockname()[1]]


def output(*words: object) -> str:
    return subprocess.run([str(word) for word in words], check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


@contextlib.contextmanager
def running(folder: Path, *words: str) -> Iterator[None]:
    with (folder / f"{words[0]}.log").open("w") as log, subprocess.Popen(words, stdout=log, stderr=log) as daemon:
        try:
            yield
        except BaseException:
            print(Path(log.name).read_text()[-2000:], file=sys.stderr)
            raise
        finally:
            daemon.terminate()


@contextlib.contextmanager
def slurm(folder: Path) -> Iterator[None]:
    host = socket.gethostname().split(".")[0]
    # These two parameters make the daemons listen on the address that the host's name has.
    if not socket.gethostbyname(socket.gethostname()).startswith("127."):
        sys.exit("the host's name must resolve to loopback: run this under `unshare --uts`, after `hostname localhost`")
    (folder / "slurm.conf").write_text(CONFIG.format(host=host, ports=free_ports(), folder=folder))
    os.environ["SLURM_CONF"] = str(folder / "slurm.conf")
    (folder / "munge.key").touch(0o600)
    (folder / "munge.key").write_bytes(os.urandom(128))
    files = {"socket": "sock", "key-file": "key", "pid-file": "pid", "seed-file": "seed"}
    with running(folder, "munged", "--foreground", *(f"--{flag}={folder}/munge.{end}" for flag, end in files.items())):
        until((folder / "munge.sock").exists, 10)
        with running(folder, "slurmctld", "-D"), running(folder, "slurmd", "-D"):
            until(lambda: output("sinfo", "--noheader", "--format=%t") == "idle", 30)
            try:
                yield
            finally:
                output("scancel", "--partition=main")
                until(lambda: not output("squeue", "--noheader"))


def searched(path: Path) -> set[int]:
    (study,) = json.loads(path.read_bytes())["studies"]
    return {trial["config"]["WORK"] for trial in study["trials"]} - {WORK[0]}


def main() -> None:
    with tempfile.TemporaryDirectory() as name, contextlib.closing(Hone(name)) as hone:
        folder = Path(name)
        folder.chmod(0o755)
        job, bundles = hone.job(job=spin_job(parameters={"WORK": WORK})), folder / "the bundles"
        os.environ["HONE"] = str(BIN / "hone")
        with slurm(folder):
            start = time.monotonic()
            output(ROOT / "contrib/slurm/hone-array", job, SHARDS, bundles, "--time=5", "--", "--budget", 120)
            until(lambda: time.sleep(1) or not output("squeue", "--noheader"), 600)
            print(
                f"{output('sinfo', '--version')}: {SHARDS} shards and their merge in {time.monotonic() - start:.0f} s"
            )
        print((bundles / "merge.log").read_text())
        parts = [searched(bundles / f"shard-{shard + 1}.hone") for shard in range(SHARDS)]
        print("searched:", *map(sorted, parts))
        assert sorted(work for part in parts for work in part) == sorted(WORK[1:])
        assert "raced here: WORK=1 won" in (bundles / "merge.log").read_text()
        hone.run("import", bundles / "tuned.hone")
        found = hone.json("lookup", job)
        assert (found["match"], found["config"]) == ("exact", {"WORK": 1})
        print("tuned.hone serves", found["config"])


if __name__ == "__main__":
    main()
