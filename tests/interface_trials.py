"""The items of public_interface.py that are tried on the product."""

import functools
import json
import os
import re
import shutil
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor

from help_pages import commands, options_of
from interface_samples import (
    CAUSES,
    COMPANIONS,
    CXX_USES,
    ENTRIES,
    GEMM_VALUES,
    IDLE_VALUES,
    ONE_OUTPUT,
    OPERANDS,
    OPERANDS_WITH,
    PLACES,
    SCRIPTS,
    SUITE_VALUES,
    UNLISTED_FLAGS,
    VALUES,
    quoted,
)
from locations import BINARY, FIXTURES, ROOT
from synthetic_results import failed_row, row, write_run

UNKNOWN = "z" * 20
STORED = FIXTURES / "releases/0.1.0"
MODULE = "HloModule m\nENTRY e {\n  p = f32[4] parameter(0)\n  ROOT r = f32[4] %s\n}\n"


def in_parallel(function, items):
    with ThreadPoolExecutor(4) as pool:
        return list(pool.map(function, items))


def toml_table(keys):
    return "{ " + ", ".join(f"{key} = {value}" for key, value in keys.items()) + " }"


def suite_with(place, key, value):
    keys = {key: value}
    if place == "gemm.gemm":
        others = re.findall(r"(\w+)=(\w+)", COMPANIONS.get(key + "=" + value.strip('"'), ""))
        keys = {"gemm": toml_table(keys | {other: f'"{word}"' for other, word in others})}
    elif place == "kernel.arguments":
        argument = {"type": '"f32"', "value" if key == "value" else "count": 1}
        keys = {"arguments": f"[{toml_table(argument | keys)}]"}
    elif place == "kernel.reference":
        keys = {"reference": toml_table({"kernel": '"r"'} | keys), "arguments": f"[{ONE_OUTPUT}]"}
    elif key == "reference":
        keys["arguments"] = f"[{ONE_OUTPUT}]"
    if place == "top":
        top = {"benchmark": f"[{toml_table(ENTRIES['module'])}]"} | keys
    elif place == "defaults":
        entries = [entry | {"name": f'"{kind}"'} for kind, entry in ENTRIES.items()]
        # An entry's own value would hide the default's.
        entries = [toml_table({k: v for k, v in one.items() if k != "arguments" or k not in keys}) for one in entries]
        top = {"defaults": toml_table(keys), "benchmark": f"[{', '.join(entries)}]"}
    else:
        top = {"benchmark": f"[{toml_table(ENTRIES[place.split('.')[0]] | keys)}]"}
    return "".join(f"{name} = {text}\n" for name, text in top.items())


class TriedProduct:
    """The binary under test, with the schemas, headers, Python package and action of `tree`."""

    def __init__(self, folder, tree=ROOT):
        self.folder, self.tree = folder, tree
        # With no GPU in sight, every machine gives the same answers.
        self.env = {name: value for name, value in os.environ.items() if name != "WARPGAUGE_HISTORY"}
        self.env |= {"WARPGAUGE_CACHE_DIR": str(folder / "cache"), "CUDA_VISIBLE_DEVICES": ""}
        self.env["PATH"] = f"{folder / 'bin'}:{os.environ['PATH']}"
        (folder / "bin").mkdir()
        (folder / "bin/warpgauge").symlink_to(BINARY)
        for name in ["before.json", "after.json", "history.db"]:
            shutil.copy(STORED / name, folder)
        shutil.copytree(ROOT / "examples/recordings/encoder", folder / "encoder")
        shutil.copy(FIXTURES / "traces/h200-short-dip.xplane.pb.gz", folder / "trace.gz")
        shutil.copy(FIXTURES / "traces/h200-imitation.xplane.pb.gz", folder / "other.gz")
        shutil.copy(FIXTURES / "digest/ptxas_verbose_spills.log", folder / "spills.log")
        (folder / "empty.log").write_text("all is well\n")
        (folder / "kernels.txt").write_text("cutlass_simt*nn\n")
        (folder / "k.cu").write_text("__global__ void k() {}\n")
        (folder / "m.hlo").write_text(MODULE % "add(p, p)")
        (folder / "failing.hlo").write_text(MODULE % 'custom-call(p), custom_call_target="absent"')
        rows = {"old": row("a", 1000), "same": row("a", 1000), "slower": row("a", 2000)}
        rows |= {"failed": failed_row("a"), "noisy": row("a", 1050, half_width=0.3)}
        for number, (name, one) in enumerate(rows.items()):
            write_run(folder / f"{name}.json", [one], number)

    def run(self, *words, input="", cwd=None, program=BINARY):
        options = {"input": input, "cwd": cwd or self.folder, "env": self.env, "timeout": 120}
        return subprocess.run([program, *words], capture_output=True, text=True, errors="replace", **options)

    def json(self, *words):
        return json.loads(self.run(*words).stdout)

    def has_command(self, command):
        return f"warpgauge {command}" in self.run(*command.split(), "--help").stdout

    def has_flag(self, line):
        command, _, option = line.partition(" --")
        name, _, value = option.partition("=")
        words = [f"--{option}", *(f"--{other}" for other in COMPANIONS.get(option, "").split())]
        # Also as a word of its own. That form comes first, since the last counts and a switch would pass with it.
        if value not in ["", "false"] and not value.startswith("-") and line not in UNLISTED_FLAGS:
            words = [f"--{name}", value, *words]
        operands = OPERANDS_WITH.get(f"{command} --{name}", OPERANDS.get(command, "absent-input")).split()
        # A switch comes last, where it would lack its value if it took one.
        words = [*words, *operands] if "--" in operands else [*operands, *words]
        with tempfile.TemporaryDirectory(dir=self.folder) as empty:
            result = self.run(*command.split(), *words, cwd=empty, input="cutlass_simt*nn\n")
        complaint = result.stderr.partition("error: ")[2].partition("\n")[0]
        # A few words of XLA's runner are known, and refused with a reason.
        if complaint.startswith(f"--{option} is not supported"):
            return True
        return result.returncode == 0 or bool(re.search("absent-|no GPU", complaint) and f"--{name}" not in complaint)

    def status_of(self, script):
        return self.run("-c", script + "; exit", program="bash").returncode

    def has_status(self, line):
        status, script = line.split(" from ", 1)
        return self.status_of(script) == int(status)

    def list_suite(self, place, key, value):
        with tempfile.NamedTemporaryFile("w", suffix=".toml", dir=self.folder) as suite:
            print(suite_with(place, key, value), file=suite, flush=True)
            return self.run("run", "--list", "--json", suite.name)

    def has_suite_key(self, line):
        place, key, _, value = line.split(" ", 3)
        return self.list_suite(place, key, value).returncode == 0

    @functools.cached_property
    def code(self):
        return BINARY.read_bytes() + (BINARY.parent / "libwarpgauge.so").read_bytes()

    def has_cause(self, word):
        """From the table that names them, since an optimised binary need not hold a word in one piece."""
        source = (ROOT / "src/model/measurement.hpp").read_text()
        return f'"{word}"' in source.partition("enum_names(CauseKind)")[2].partition("});")[0]

    def failing_uses(self, uses):
        source = "#include <warpgauge/warpgauge.hpp>\nusing namespace warpgauge;\n#line 1\n"
        source += "".join(f"void use{number}() {{ {use}; }}\n" for number, use in enumerate(uses))
        flags = ["-std=c++17", "-fsyntax-only", "-w", f"-I{self.tree / 'include'}", "-xc++", "-"]
        result = self.run(*flags, input=source, program="c++")
        blamed = [uses[int(line) - 1] for line in re.findall(r"^<stdin>:(\d+):", result.stderr, re.M)]
        return (blamed or uses) if result.returncode else []

    def refused(self, items):
        tries = {"command": self.has_command, "flag": self.has_flag, "status": self.has_status}
        tries |= {"suite": self.has_suite_key, "cause": self.has_cause}
        pairs = [item.split(": ", 1) for item in items]
        uses = [rest for sort, rest in pairs if sort == "c++"]
        failing = self.failing_uses(uses) if uses else []
        tries["c++"] = lambda use: use not in failing
        held = in_parallel(lambda pair: pair[0] in tries and tries[pair[0]](pair[1]), pairs)
        return [item for item, holds in zip(items, held) if not holds]

    def flag_candidates(self):
        for command in commands():
            for flag, kind, text in options_of(command):
                words = [VALUES.get(kind, "1")]
                if flag in IDLE_VALUES:
                    kind, words = "VALUE", [IDLE_VALUES[flag]]
                elif "|" in kind and kind not in VALUES:
                    words = kind.split("|")
                elif command == "gemm" and flag[2:] in GEMM_VALUES:
                    words = GEMM_VALUES[flag[2:]].split()
                elif kind in ["FORMAT", "MODE"]:
                    words = text.split(" (default")[0].split(": ")[1].split(", ")
                for name in [flag, *re.findall(r"\(also (--[\w-]+)", text)]:
                    yield from (f"{command} {name}={word}" for word in words) if kind else [f"{command} {name}"]
        yield from UNLISTED_FLAGS

    def suite_candidates(self):
        yield 'module fill = { 0 = "ones", "w_*" = 0.5 }'
        for place in PLACES:
            # An unknown key that resembles none is answered with the whole list.
            for key in re.findall(r"\w+", self.list_suite(place, UNKNOWN, "1").stderr.split("Choose from:")[1]):
                values = SUITE_VALUES.get(key, ["1"])
                if place == "gemm.gemm":
                    words = GEMM_VALUES.get(key) or GEMM_VALUES.get(key.replace("_", "-"))
                    values = {"kernels_file": ['"kernels.txt"'], "cutlass_dir": ['"."']}.get(key)
                    values = values or (quoted(words) if words else ["1"])
                # Known, and refused with a reason.
                if (place, key) == ("command", "problem"):
                    continue
                yield from (f"{place} {key} = {value}" for value in values[: 1 if place == "defaults" else None])

    def candidates(self):
        yield from (f"command: {command}" for command in commands())
        yield from (f"flag: {line}" for line in self.flag_candidates())
        for script in [*SCRIPTS.splitlines(), *(f"warpgauge {command} --{UNKNOWN}" for command in commands())]:
            yield f"status: {self.status_of(script)} from {script}"
        yield from (f"suite: {line}" for line in self.suite_candidates())
        yield from (f"cause: {word}" for word in CAUSES.split())
        yield from (f"c++: {use}" for use in CXX_USES)
