"""Has darktable develop a small raw picture many times, each time with another module or setting.

A sidecar gives a module's settings as the bytes of a struct. They come from darktable's presets, and from the
description of that struct in each module's library."""

import ctypes
import re
import sqlite3
import struct
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyopencl as cl

KERNELS = "/usr/share/darktable/kernels"
HEIGHT, WIDTH = 144, 192
MOST_CHOICES = 16
MOST_PRESETS = 3
TIMEOUT_SECONDS = 3600

BAYER = ["01", "12"]
XTRANS = ["110112", "112110", "201021", "112110", "110112", "021201"]
SEE_THE_SENSOR = {"demosaic", "highlights", "temperature"}

# darktable's dt_introspection_field_t: the type, the offset, and three words that depend on the type.
FIELD = struct.Struct("i4x40xQ8x24s")
FLOAT, INT, UNSIGNED, BOOL, ARRAY, ENUM = 2, 10, 11, 14, 15, 16
CHOICE = struct.Struct("Pi4xP")


class Edit(NamedTuple):
    module: str
    version: int
    settings: bytes
    blending: bytes = b""


def raw_picture(pattern: list[str]) -> bytes:
    """A DNG of noisy coloured squares, some of them overexposed."""
    random = np.random.default_rng(1)
    colors = random.integers(200, 4400, (HEIGHT // 16, WIDTH // 16, 3)).repeat(16, 0).repeat(16, 1)
    tile = np.array([[int(color) for color in row] for row in pattern])
    sensor = np.tile(tile, (HEIGHT // len(tile), WIDTH // len(tile)))
    seen = np.take_along_axis(colors, sensor[..., None], 2)[..., 0] + random.integers(0, 100, sensor.shape)
    pixels = seen.clip(0, 4095).astype("<u2").tobytes()
    byte, text, short, long, ratio, signed_ratio = 1, 2, 3, 4, 5, 10
    formats = {byte: "B", text: "B", short: "H", long: "I", ratio: "I", signed_ratio: "i"}
    tags = {
        254: (long, [0]),
        256: (long, [WIDTH]),
        257: (long, [HEIGHT]),
        258: (short, [16]),  # bits
        259: (short, [1]),  # not compressed
        262: (short, [32803]),  # a colour filter array
        271: (text, b"hone\0"),
        272: (text, b"bench\0"),
        273: (long, [8]),  # where the pixels are
        277: (short, [1]),
        278: (long, [HEIGHT]),
        279: (long, [len(pixels)]),
        33421: (short, tile.shape),
        33422: (byte, tile.flatten()),
        50706: (byte, [1, 4, 0, 0]),  # DNG's version
        50708: (text, b"hone bench\0"),
        50717: (long, [4095]),  # white
        50721: (signed_ratio, [part for n in (7, -1, -1, -4, 12, 2, -1, 2, 6) for part in (n, 10)]),  # from XYZ
        50728: (ratio, [1, 2, 1, 1, 2, 3]),  # neutral
        50778: (short, [21]),  # in daylight
    }
    body, entries = pixels, b""
    for tag, (kind, values) in tags.items():
        data = struct.pack(f"<{len(values)}{formats[kind]}", *values)
        entries += struct.pack("<HHI", tag, kind, len(values) // (2 if kind in (ratio, signed_ratio) else 1))
        entries += data.ljust(4, b"\0") if len(data) <= 4 else struct.pack("<I", 8 + len(body))
        body += data + bytes(len(data) % 2)
    return struct.pack("<2sHI", b"II", 42, 8 + len(body)) + body + struct.pack("<H", len(tags)) + entries + bytes(4)


def with_value(settings: bytes, offset: int, form: str, value: float) -> bytes:
    changed = bytearray(settings)
    struct.pack_into(form, changed, offset, value)
    return bytes(changed)


def edits_of(path: Path, presets: list[bytes]) -> Iterator[Edit]:
    """A module's defaults; those with every number moved; then each choice and switch; then its presets."""
    library = ctypes.CDLL(str(path))
    if not hasattr(library, "process_cl") or not hasattr(library, "get_introspection"):
        return
    library.get_introspection.restype = library.get_introspection_linear.restype = ctypes.c_void_p
    api, version, _, size = struct.unpack("iiPQ", ctypes.string_at(library.get_introspection(), 24))
    library.introspection_init(None, api)
    defaults = moved = bytes(size)
    choices, has_arrays = [], False
    address = library.get_introspection_linear()
    while (field := FIELD.unpack(ctypes.string_at(address, FIELD.size)))[0]:
        address += FIELD.size
        kind, offset, rest = field
        has_arrays |= kind == ARRAY
        if kind == FLOAT:
            least, most, default = struct.unpack_from("3f", rest)
            defaults = with_value(defaults, offset, "f", default)
            moved = with_value(moved, offset, "f", min(most, default + min(most - least, 5) / 10))
        elif kind in (INT, UNSIGNED, BOOL, ENUM):
            (default,) = struct.unpack_from("i", rest, {BOOL: 0, ENUM: 16}.get(kind, 8))
            defaults, moved = (with_value(settings, offset, "i", default) for settings in (defaults, moved))
            values = [1 - default] if kind == BOOL else []
            if kind == ENUM:
                count, table = struct.unpack_from("QP", rest)
                values = [value for _, value, _ in CHOICE.iter_unpack(ctypes.string_at(table, count * CHOICE.size))]
            choices += [(offset, value) for value in values if value != default and len(values) <= MOST_CHOICES]
    presets = [preset for preset in presets if len(preset) == size][:MOST_PRESETS]
    if has_arrays and presets:
        defaults = moved = presets[0]  # a curve has no defaults in the description
    varied = [with_value(moved, offset, "i", value) for offset, value in choices]
    for settings in dict.fromkeys([defaults, moved, *varied, *presets]):
        yield Edit(path.stem.removeprefix("lib"), version, settings)


def blended(edit: Edit, space: int) -> Edit:
    """Multiplies by the module's output, under a parametric mask that is feathered, blurred and kept to details."""
    head = struct.pack("3I2f3IfI4f12x", 5, space, 4, 0, 70, 0, 0, 1, 3, 1, 2, 0.2, 0.1, 0.2)
    return edit._replace(blending=head + struct.pack("64f", 0.1, 0.2, 0.8, 0.9, *[0, 0, 1, 1] * 15) + bytes(96))


def sidecar(edit: Edit) -> str:
    blending = ""
    if edit.blending:
        blending = f'darktable:blendop_version="11" darktable:blendop_params="{edit.blending.hex()}"'
    return f"""<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description rdf:about="" xmlns:darktable="http://darktable.sf.net/"
 darktable:xmp_version="4" darktable:raw_params="0"
 darktable:auto_presets_applied="1" darktable:history_end="1" darktable:iop_order_version="2">
<darktable:history><rdf:Seq>
<rdf:li darktable:num="0" darktable:operation="{edit.module}" darktable:enabled="1"
 darktable:modversion="{edit.version}"
 darktable:params="{edit.settings.hex()}" darktable:multi_name="" darktable:multi_priority="0" {blending}/>
</rdf:Seq></darktable:history></rdf:Description></rdf:RDF></x:xmpmeta>"""


def device_options() -> list[str]:
    """By itself darktable disables a CPU device, and PoCL. The eighth number says whether it is disabled."""
    device = re.sub("[^a-z0-9]", "", cl.get_platforms()[0].get_devices()[0].name.lower())
    settings = [f"cldevice_v4_{device}=0 250 0 16 16 128 0 0 0.001 0", "opencl_disable_drivers_blacklist=true"]
    return [word for setting in settings for word in ("--conf", setting)]


def develop(folder: Path, pictures: list[Path]) -> None:
    """Some settings that no user could make crash darktable, so it starts again after such a picture."""
    core = ["--core", "--configdir", folder / "config", "--cachedir", folder / "cache", "-d", "opencl"]
    core += device_options()
    while pictures:
        inputs = [word for picture in pictures for word in ("--import", picture)]
        size = ["--width", str(WIDTH * 2 // 3), "--hq", "true", "--apply-custom-presets", "true"]
        command = ["darktable-cli", *inputs, folder / "out/$(FILE_NAME).pfm", *size, *core]
        # PoCL 3.1 cannot read darktable's -I"FOLDER", but it looks in the working folder.
        done = subprocess.run(command, cwd=KERNELS, capture_output=True, errors="replace", timeout=TIMEOUT_SECONDS)
        if "enabled flag is ON" not in done.stdout and done.returncode == 0:
            raise SystemExit(f"darktable does not use OpenCL:\n{done.stdout}")
        pictures = [picture for picture in pictures if not (folder / f"out/{picture.stem}.pfm").exists()]
        if pictures:
            print(f"{pictures.pop().stem} did not run: status {done.returncode}", flush=True)  # it starts with the last


def all_edits(folder: Path) -> list[Edit]:
    edits = []
    with closing(sqlite3.connect(folder / "config/data.db")) as database:
        for path in sorted(Path("/usr/lib").glob("*/darktable/plugins/lib*.so")):
            query = "SELECT op_params FROM presets WHERE operation = ? ORDER BY name"
            edits += edits_of(path, [row[0] for row in database.execute(query, [path.stem.removeprefix("lib")])])
    last = {edit.module: edit for edit in edits}
    spaces = {"highlights": 1, "colisa": 2, "velvia": 3, "exposure": 4}  # raw, Lab, display's and scene's RGB
    return edits + [blended(last[module], space) for module, space in spaces.items()]


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        sensors = {"bayer": raw_picture(BAYER), "xtrans": raw_picture(XTRANS)}
        (folder / "plain.dng").write_bytes(sensors["bayer"])
        develop(folder, [folder / "plain.dng"])  # this also stores the presets
        pictures = []
        for edit in all_edits(folder):
            for sensor in sensors if edit.module in SEE_THE_SENSOR else ["bayer"]:
                pictures.append(folder / f"{len(pictures):04}-{edit.module}-{sensor}.dng")
                pictures[-1].write_bytes(sensors[sensor])
                pictures[-1].with_suffix(".dng.xmp").write_text(sidecar(edit))
        develop(folder, pictures)


if __name__ == "__main__":
    main()
