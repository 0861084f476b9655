#!/usr/bin/env python3
"""Scores the search on a folder of recorded spaces, without a prior and with one from the same vendor.

Files are named KERNEL.DEVICE.csv or KERNEL.DEVICE.csv.gz. A space's prior is the same kernel on the next
device, in alphabetical order, of the same vendor.
"""

import argparse
import gzip
import json
import re
import statistics
import subprocess
import sys
import tempfile
import zlib
from pathlib import Path

MARKS = ("at20", "at50", "at100", "at200")
VENDORS = {
    "nvidia": r"nvidia|geforce|quadro|tesla|titan|[rg]tx|[abhlptv]\d",
    "amd": r"amd|radeon|instinct|rx|mi\d|w\d",
    "intel": r"intel|arc|xe",
}

Scores = dict[str, float]


def family(space: Path) -> tuple[str, str]:
    """The kernel and the vendor; a device of no known vendor stands alone."""
    kernel, _, device = space.stem.partition(".")
    known = (name for name, pattern in VENDORS.items() if re.match(pattern, device, re.IGNORECASE))
    return kernel, next(known, device)


def prior_for(space: Path, spaces: list[Path]) -> Path | None:
    kin = [other for other in spaces if family(other) == family(space)]
    return kin[(kin.index(space) + 1) % len(kin)] if len(kin) > 1 else None


def unpack(folder: Path, scratch: Path) -> list[Path]:
    spaces = {path.name: path for path in folder.glob("*.csv")}
    for path in folder.glob("*.csv.gz"):
        if path.stem not in spaces:
            spaces[path.stem] = scratch / path.stem
            try:
                spaces[path.stem].write_bytes(gzip.decompress(path.read_bytes()))
            except (OSError, EOFError, zlib.error) as error:
                sys.exit(f"{path}: {error}")
    return [spaces[name] for name in sorted(spaces)]


def score(command: list[str], space: Path, prior: Path | None) -> Scores:
    extra = ["--prior", str(prior)] if prior else []
    done = subprocess.run([*command, str(space), *extra], stdout=subprocess.PIPE, check=False)
    if done.returncode:
        sys.exit(done.returncode)
    scores: Scores = json.loads(done.stdout)
    return scores


def print_row(name: str, scores: Scores) -> None:
    print(f"{name:<60}", *(f"{scores[mark]:6.3f}" for mark in MARKS), flush=True)


def print_table(title: str, command: list[str], runs: list[tuple[Path, Path | None]]) -> None:
    print(f"{title:<60}", *(f"{mark:>6}" for mark in MARKS))
    rows = []
    for space, prior in runs:
        rows.append(score(command, space, prior))
        print_row(space.stem + (f" after {prior.stem.partition('.')[2]}" if prior else ""), rows[-1])
    print_row("mean", {mark: statistics.fmean(row[mark] for row in rows) for mark in MARKS})


def main() -> None:
    built = Path(__file__).resolve().parents[2] / "build/bin/bench-search"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=50)
    parser.add_argument("--first-seed", type=int, default=1)
    parser.add_argument("--program", type=Path, default=built, help="the bench-search to run")
    args = parser.parse_args()
    if not args.program.is_file():
        parser.error(f"{args.program} is missing; build it, or name it with --program")
    command = [str(args.program.resolve()), "--seeds", str(args.seeds), "--first-seed", str(args.first_seed)]

    with tempfile.TemporaryDirectory() as scratch:
        spaces = unpack(args.folder, Path(scratch))
        if not spaces:
            parser.error(f"{args.folder} has no .csv or .csv.gz files")
        print_table("Without a prior", command, [(space, None) for space in spaces])
        pairs = [(space, prior_for(space, spaces)) for space in spaces]
        if with_prior := [pair for pair in pairs if pair[1]]:
            print()
            print_table("With a prior from the same vendor", command, with_prior)


if __name__ == "__main__":
    main()
