"""On the default device: a confined job, then one in which a config writes far outside its buffer."""

import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "system"))

from harness import SPIN, Hone, spin_job

FAULTY = SPIN.replace("y[i] =", "y[i + (WORK == 2 ? 1L << 44 : 0)] =")


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        hone = Hone(folder)
        try:
            daemon = hone.start()
            job = spin_job(parameters={"WORK": [40, 2, 20, 1]})
            sound, faulty = (hone.tune(hone.job(source, job), "--strategy", "exhaustive") for source in (SPIN, FAULTY))
            print(f"{sound['device']}, driver {sound['driver']}")
            for name, result in (("sound", sound), ("faulty", faulty)):
                print(f"{name} job: best {result['config']}, {result['speedup']:.1f}x, trials {result['trials']}")
            for row in hone.sql("SELECT job, config, outcome, ifnull(detail, '') FROM trials ORDER BY id"):
                print("  job", *row)
            print(hone.run("status").stdout, end="")
            status = hone.json("status")
        finally:
            hone.close()
    held = status["confined"] and status["pid"] == daemon.pid and faulty["trials"]["crashed"] == 1
    held = held and sound["trials"]["crashed"] == 0 and faulty["trials"]["ok"] == 3
    print("confined, and the fault cost one trial" if held else "NOT as it should be")
    return not held


if __name__ == "__main__":
    sys.exit(main())
