"""What `cmake --install` lays out, used where it lies after being moved, and the daemon as systemd starts it."""

import json
import re
import shlex
import socket
import subprocess
from pathlib import Path

import pytest
from harness import BIN, BUILD, ROOT, SANITIZED, until

FLAGS = ["-fsanitize=address,undefined"] if SANITIZED else []
CONSUMER = """
#include <hone/hone.h>
#include <iostream>
int main() { std::cout << hone_version() << ' ' << !hone_job_parse("{}", nullptr, nullptr); }
"""


def output(*words, **options):
    done = subprocess.run([*map(str, words)], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options)
    assert done.returncode == 0, done.stdout
    return done.stdout


def options_in(help_text):
    return re.findall(r"^  --([-a-z]+)", help_text, re.M)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    output("cmake", "--install", BUILD, "--prefix", folder)
    return folder


@pytest.fixture
def moved(prefix):
    yield prefix.rename(prefix.with_name("moved"))
    prefix.with_name("moved").rename(prefix)


def test_an_installation_tunes_a_kernel_and_serves_the_example(hone, moved):
    (package,) = moved.glob("lib*/**/pkgconfig")
    flags = output("pkg-config", "--cflags", "--libs", "hone", env=hone.env | {"PKG_CONFIG_PATH": str(package)})
    example, job = hone.folder / "matmul", moved / "share/hone/kernels/matmul.json"
    rpath = f"-Wl,-rpath,{package.parent}"
    output("cc", *FLAGS, moved / "share/hone/examples/matmul.c", *shlex.split(flags), rpath, "-lm", "-o", example)
    tuned = hone.json("tune", job, "--problem", "n=32", "--trials", 1, program=moved / "bin/hone")
    assert tuned["results"][0]["trials"]["ok"] >= 1
    assert output("readlink", f"/proc/{hone.json('status')['pid']}/exe") == f"{moved}/bin/honed\n"
    served = hone.json("lookup", job, "--problem", "n=32", program=moved / "bin/hone")
    assert served["match"] == "exact"
    assert served["reason"] in hone.run(job, 32, program=example).stdout
    assert "libhone.so.0 => " + str(moved) in output("ldd", example)
    layer = hone.run("run", "printenv", "OPENCL_LAYERS", program=moved / "bin/hone").stdout.strip()
    assert Path(layer) in moved.glob("lib*/**/hone/*.so")


def test_nothing_installed_refers_to_the_checkout(prefix):
    for path in filter(lambda path: path.is_file(), prefix.rglob("*")):
        contents = path.read_bytes()
        if contents.startswith(b"\x7fELF"):
            assert str(BUILD) not in output("readelf", "--dynamic", path), path
        elif path.suffix != ".a":
            assert f"{ROOT}/".encode() not in contents and not re.search(rb"@[a-z]+dir@", contents), path


def test_the_installed_manual_links_only_to_what_is_installed(moved):
    links = [
        page.parent / link
        for page in (moved / "share/doc/hone").rglob("*.md")
        for link in re.findall(r"\]\((?!https:)([^)#]+)", page.read_text())
    ]
    assert len(links) > 30 and [link for link in links if not link.exists()] == []


def test_find_package_gives_a_shared_and_a_static_library_to_cpp(hone, moved):
    hone.write("app/main.cpp", CONSUMER)
    hone.write(
        "app/CMakeLists.txt",
        """cmake_minimum_required(VERSION 3.18)
        project(app CXX)
        find_package(hone 0.1 REQUIRED)
        foreach(kind hone static)
          add_executable(with-${kind} main.cpp)
          target_link_libraries(with-${kind} hone::${kind})
        endforeach()""",
    )
    app, flags = hone.folder / "app", " ".join([*FLAGS, "-Wall -Wextra -pedantic -Werror"])
    output("cmake", "-S", app, "-B", app, "-GNinja", f"-DCMAKE_PREFIX_PATH={moved}", f"-DCMAKE_CXX_FLAGS={flags}")
    output("cmake", "--build", app)
    for kind in ("hone", "static"):
        assert output(app / f"with-{kind}") == hone.run("--version").stdout.split()[1] + " 1"
        assert ("libhone" in output("ldd", app / f"with-{kind}")) == (kind == "hone")


def test_the_units_are_sound_and_hardened(prefix, tmp_path):
    env = {"PATH": "/usr/bin:/bin", "XDG_RUNTIME_DIR": str(tmp_path)}
    for scope in ("system", "user"):
        units = sorted((prefix / "lib/systemd" / scope).iterdir())
        assert [unit.name for unit in units] == ["hone.service", "hone.socket"]
        assert "hone" not in output("systemd-analyze", f"--{scope}", "verify", "--man=no", *units, env=env)
    output(
        "systemd-analyze", "security", "--offline=true", "--threshold=15", prefix / "lib/systemd/system/hone.service"
    )
    plan = output("systemd-sysusers", "--dry-run", f"--root={tmp_path}", prefix / "lib/sysusers.d/hone.conf")
    assert "Creating user 'hone'" in plan and "Creating group 'hone'" in plan


def test_the_config_file_shows_true_defaults_and_survives_an_install(hone, prefix):
    config = prefix / "etc/hone/honed.conf"
    help_text = hone.run("--help", program="honed").stdout
    settings = dict(re.findall(r"^#([-a-z]+) = (.*)", config.read_text(), re.M))
    places = {"config", "dir", "socket", "state-dir", "cache-dir", "shared", "help"}
    assert set(settings) == set(options_in(help_text)) - places
    for name, default in re.findall(r"^  --([-a-z]+) .*\((\d+|hone)\)$", help_text, re.M):
        assert settings[name] == default
    edited = "".join(f"{name} = {value}\n" for name, value in (settings | {"no-confine": "yes"}).items())
    config.write_text(edited)
    output("cmake", "--install", BUILD, "--prefix", prefix)
    assert config.read_text() == edited
    for flags, confined in (([], False), (["--no-confine=no"], True)):
        hone.start(*flags, "--config", config)
        assert ("switched off" not in hone.json("status").get("unconfined_reason", "")) == confined
        hone.run("stop")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("max-job = 3", 'honed.conf:2: unknown setting "max-job": did you mean "max-jobs"?'),
        ("turn = soon", 'honed.conf:2: turn: "soon" is not a number'),
        ("verbose = 1", "neither yes nor no"),
        ("group", "group: needs a value"),
    ],
)
def test_a_bad_setting_is_named(hone, line, message):
    config = hone.write("honed.conf", f"# A comment\n{line}\n")
    assert message in hone.run("--config", config, program="honed", status=2).stderr


def test_the_man_pages_cover_every_command_option_and_function(hone, prefix):
    def page(name):
        path = prefix / f"share/man/man{name[-1]}/{name}"
        assert output("groff", "-man", "-t", "-ww", "-z", path) == ""
        return path.read_text().replace("\\-", "-")

    manual = page("hone.1")
    for command in re.findall(r"^  ([a-z]+) ", hone.run("--help").stdout, re.M):
        assert re.search(rf'^\.SS "?{command}\b', manual, re.M), command
        assert not [name for name in options_in(hone.run(command, "--help").stdout) if f"--{name}" not in manual]
    manual = page("honed.8")
    assert not [name for name in options_in(hone.run("--help", program="honed").stdout) if f"--{name}" not in manual]
    manual = page("libhone.3")
    functions = re.findall(r"^HONE_API .*?(hone_\w+)\(", (prefix / "include/hone/hone.h").read_text(), re.M)
    assert functions and not [name for name in functions if name not in manual]


def test_the_config_file_shows_the_defaults_of_the_help(hone):
    defaults = dict(re.findall(r"^  --(\S+) .*\((\d+)\)$", hone.run("--help", program="honed").stdout, re.M))
    shown = dict(re.findall(r"^#(\S+) = (\S+)$", (ROOT / "packaging/honed.conf").read_text(), re.M))
    assert defaults and defaults.items() <= shown.items()


@pytest.mark.parametrize(
    ("line", "offered"),
    [("tu", "tune"), ("--json pau", "pause"), ("tune --bu", "--budget"), ("help gc", "gc"), ("run -- app --j", "")],
)
def test_completion_follows_the_help(prefix, line, offered):
    script = """source "$1"; COMP_WORDS=("${@:2}"); COMP_CWORD=$(($# - 2))
        _hone "$2" "${COMP_WORDS[-1]}"; echo "${COMPREPLY[*]}" """
    words = [prefix / "share/bash-completion/completions/hone", prefix / "bin/hone", *line.split()]
    assert output("bash", "-c", script, "bash", *words) == offered + "\n"


def test_activation_readiness_the_watchdog_and_the_journal(hone):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager, hone.log.open("w") as log:
        manager.bind(str(hone.folder / "notify"))
        manager.settimeout(60)
        journal = hone.log.stat()
        settings = {
            "NOTIFY_SOCKET": manager.getsockname(),
            "WATCHDOG_USEC": 300000,
            "JOURNAL_STREAM": f"{journal.st_dev}:{journal.st_ino}",
        }
        variables = [f"--setenv={name}={value}" for name, value in settings.items()]
        command = ["systemd-socket-activate", "--listen", hone.socket, *variables, BIN / "honed", "--dir", hone.home]
        daemon = subprocess.Popen(command, stderr=log)
        hone.daemons.append(daemon)
        until(lambda: "Listening" in hone.log.read_text())
        assert not hone.database.exists()
        assert json.loads(hone.run("status", "--json").stdout)["pid"] == daemon.pid
        assert sorted(manager.recv(99) for _ in range(4)) == [b"READY=1", *[b"WATCHDOG=1"] * 3]
        daemon.terminate()
        until(lambda: manager.recv(99) == b"STOPPING=1")
        assert daemon.wait(30) == 0
    assert hone.socket.is_socket(), "the socket is the manager's to remove"
    assert re.search(r"^<6>version \S+ is ready", hone.log.read_text(), re.M)
