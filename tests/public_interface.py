"""Lists what users' programs can depend on, one item a line, and finds the items of a listing that are gone.

An item is its sort, a colon, and the rest. Some sorts are read from the product. The others are tried on it: their line
holds all that is needed for that, so a flag that leaves --help but still works is not gone.

To freeze a release, build it and run (WARPGAUGE_BINARY and a tree as the argument choose another checkout):

    build/venv/bin/python tests/public_interface.py > tests/fixtures/releases/VERSION/interface.txt
"""

import csv
import dataclasses
import dis
import importlib.util
import inspect
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml
from interface_samples import CSV_LINES
from interface_trials import TriedProduct, in_parallel
from json_schemas import parts_of
from locations import BINARY, ROOT
from synthetic_results import failed_row, row, write_run


def output_of(*command, **options):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True, **options).stdout


def schema_items(node, schema, path, ancestors=()):
    for part in parts_of(node, schema):
        if id(part) in ancestors:
            continue
        if "type" in part:
            types = [part["type"]] if isinstance(part["type"], str) else part["type"]
            yield f"json: {path} is {' or '.join(sorted(types))}"
        for word in [part["const"]] if "const" in part else part.get("enum", []):
            yield f"json-value: {path} = {json.dumps(word)}"
            yield f"json: {path} is {({str: 'string', int: 'integer', bool: 'boolean'})[type(word)]}"
        yield from (f"json-required: {path}.{key}" for key in part.get("required", []))
        members = {f".{key}": member for key, member in part.get("properties", {}).items()}
        members |= {"[]": part.get("items"), ".*": part.get("additionalProperties")}
        for step, member in members.items():
            if isinstance(member, dict):
                yield from schema_items(member, schema, path + step, (*ancestors, id(part)))


def key_paths(value, path=""):
    for item in value if isinstance(value, list) else []:
        yield from key_paths(item, path + "[]")
    for key, member in value.items() if isinstance(value, dict) else []:
        yield f"{path}.{key}"
        yield from key_paths(member, f"{path}.{key}")


def signature_items(name, function):
    parameters = inspect.signature(function).parameters.values()
    required = [one.name for one in parameters if one.default is one.empty and "VAR" not in one.kind.name]
    yield f"python: {name} requires ({', '.join(required)})"
    for position, one in enumerate(parameters):
        place = "" if one.kind in [one.KEYWORD_ONLY, one.VAR_KEYWORD] else f" {position}"
        default = "" if one.default is one.empty else f" = {one.default!r}"
        yield f"python-parameter: {name}({one.name}) {one.kind.name.lower()}{place}{default}"
        for words in re.findall(r"Literal\[(.*?)\]", str(one.annotation)):
            yield from (f"python-parameter: {name}({one.name}) takes {word}" for word in words.split(", "))


def python_items(name, thing):
    yield f"python: {name}"
    if inspect.ismodule(thing):
        for member in thing.__all__:
            yield from python_items(f"{name}.{member}", getattr(thing, member))
    elif inspect.isfunction(thing):
        yield from signature_items(name, thing)
    elif inspect.isclass(thing):
        yield from (f"python: {name} is a {base.__name__}" for base in thing.__mro__[1:-1])
        members = {member for member in dir(thing) if not hasattr(Exception, member)}
        if dataclasses.is_dataclass(thing):
            members |= {field.name for field in dataclasses.fields(thing)}
            yield from signature_items(name, thing)
        elif inspect.isfunction(thing.__init__):
            members |= {one.argval for one in dis.get_instructions(thing.__init__) if one.opname == "STORE_ATTR"}
        for member in members:
            if re.fullmatch(r"[a-z]\w*|__enter__|__exit__|_repr_\w+_", member):
                yield from python_items(f"{name}.{member}", getattr(thing, member, None))


class Product(TriedProduct):
    """Adds the sorts that are read."""

    def read_schemas(self):
        for path in self.tree.glob("schemas/*.schema.json"):
            schema = json.loads(path.read_text())
            yield from schema_items(schema, schema, path.name.split(".")[0])

    def read_action(self):
        action = yaml.safe_load((self.tree / "action.yml").read_text())
        yield from (f"action: output {name}" for name in action["outputs"])
        yield from (f"action: input {name} = {one.get('default')!r}" for name, one in action["inputs"].items())
        yield f"action: requires {sorted(name for name, one in action['inputs'].items() if one.get('required'))}"

    def read_variables(self):
        table = self.run("man", "--format", "markdown").stdout.split("## Environment")[1].split("\n## ")[0]
        for cell in re.findall(r"^\| (`.*?) \|", table, re.M):
            yield from (f"variable: {name}" for name in re.findall(r"`(\w+)`", cell))

    def read_exports(self):
        for line in CSV_LINES:
            header = next(csv.reader(self.run(*line.split(), "--csv", "-").stdout.splitlines()), [])
            yield from (f"csv: {line} has {column}" for column in header)
        # Only a GPU makes this file, so its header is taken from the binary.
        for header in re.findall(
            rb"(?:Problem,Provider|median_ns,ci_low_ns,ci_high_ns,verdict,causes),[\w,/]+", self.code
        ):
            yield from (f"csv: gemm has {column}" for column in header.decode().split(","))
        export = self.json("report", "before.json", "--google-benchmark", "-")
        yield from (f"google-benchmark: {path}" for path in key_paths(export))

    def read_words(self):
        """The fixed words for which the schemas have no enum."""
        listed = json.loads(self.list_suite("defaults", "seed", "1").stdout)
        yield from (f"word: kind {one['kind']}" for one in listed["benchmarks"])
        yield from (f"word: check {one['name']}" for one in self.json("doctor", "--json")["checks"])
        for flag in self.comparison_flags():
            yield f"word: comparison flag {flag['kind']}"

    def comparison_flags(self):
        def pair(name, old, new, ns=1000):
            return row(name, 1000, **old), row(name, ns, **new)

        def experiment(mode):
            return {"experiment": {"mode": mode, "cache": "cold", "timer": "cupti"}}

        def timed(ns, mhz):
            return row("", ns)["time"] | {"clock_mhz": mhz, "cycles": ns * mhz / 1000}

        cpu = {"device": "cpu"}
        pairs = [
            pair("gpu", {}, {}),
            pair("cpu", cpu, cpu),
            pair("drift", cpu, cpu, 2000),
            pair("device", {}, cpu),
            pair("mode", experiment("burst"), experiment("sustained")),
            pair("workload", *({"workload": {"kind": "gemm", "parameters": {"m": m}}} for m in "12")),
            pair("noisy", {}, {"half_width": 0.3}, 1050),
            pair("bare", *[{"time": {"median_ns": 1000}}] * 2),
            pair("clock", *({"time": timed(ns, mhz)} for ns, mhz in [(1000, 2000), (2000, 1000)])),
            *(pair(word, {}, {"trust": {"verdict": word, "causes": []}}) for word in ["doubtful", "untrusted"]),
            *((row(status, 1000), failed_row(status, status=status)) for status in ["failed", "skipped"]),
            (failed_row("broken"), failed_row("broken")),
        ]
        old, new = zip(*pairs)
        write_run(self.folder / "flags/old.json", old, 0, host="a", cpu="A")
        machines = [{"host": "a", "cpu": "A"}, {"host": "b", "cpu": "A", "card": "GPU-b"}, {"cpu": "B", "gpu": "B"}]
        lines = []
        for number, machine in enumerate(machines, 1):
            write_run(self.folder / f"flags/{number}.json", new, number, **machine)
            lines.append(f"flags/old.json flags/{number}.json")
        self.run("history", "add", "flags/old.json", "flags/1.json", "--history", "flags/history.db")
        write_run(self.folder / "flags/later.json", old, 9, **machines[0])
        for line in [*lines, "flags/later.json --history flags/history.db"]:
            for one in self.json("compare", "--json", *line.split())["benchmarks"]:
                yield from one.get("flags", [])

    def read_python(self):
        # Under a name of its own, since another copy may be imported already.
        name = f"warpgauge_in_{self.folder.name}"
        spec = importlib.util.spec_from_file_location(name, self.tree / "python/warpgauge/__init__.py")
        package = sys.modules[name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(package)
        yield from python_items("warpgauge", package)
        yield from python_items("warpgauge.jax", package.jax)
        if "__version__" in package.__annotations__:
            yield "python: warpgauge.__version__"
        before, after, trace = (self.folder / file for file in ["before.json", "after.json", "trace.gz"])
        calls = {
            "load_results": lambda: package.load_results(before),
            "load_kernels": lambda: package.load_kernels(before),
            "load_stats": lambda: package.load_stats(trace) + package.load_stats(trace, by="device"),
            "compare": lambda: package.compare(before, after).benchmarks,
        }
        for function, call in calls.items():
            if function in package.__all__:
                yield from (f"python-record: {function} has {key}" for record in call() for key in record)

    def read_c(self):
        library = BINARY.parent / "libwarpgauge.so"
        yield from (f"c-symbol: {name}" for name in re.findall(r" T (warpgauge_\w+)", output_of("nm", "-D", library)))
        yield from (
            f"c-symbol: soname {name}" for name in re.findall(r"SONAME +(\S+)", output_of("objdump", "-p", library))
        )
        header = self.tree / "include/warpgauge/warpgauge.h"
        text = " ".join(output_of("cc", "-E", "-P", "-D__attribute__(x)=", header).split())

        def unnamed(parameters):
            return re.sub(r"(?<=[\w*]) \w+(?=,|$)", "", parameters)

        for result, name, parameters in re.findall(r"([\w *]+?) (warpgauge_\w+|\(\*warpgauge_\w+\))\((.*?)\)", text):
            yield f"c-declaration: {result.strip()} {name}({unnamed(parameters)})"
        yield from (f"c-declaration: {line}" for line in re.findall(r"typedef struct [\w*]+ warpgauge_\w+(?=;)", text))
        figures = {}
        for body, name in re.findall(r"typedef enum \w* ?\{([^}]*)\} (warpgauge_\w+)", text):
            figures |= {f"{name} {word} =": word for word in re.findall(r"(?:^|,) (WARPGAUGE_\w+)", body)}
        for body, name in re.findall(r"typedef struct \w* ?\{([^}]*)\} (warpgauge_\w+)", text):
            for kind, member in re.findall(r" ([^;]+) (\w+);", body):
                figures[f"{name} has {kind} {member} at"] = f"offsetof({name}, {member})"
        prints = "".join(f'printf("c-layout: {label} %ld\\n", (long){value});' for label, value in figures.items())
        program = self.folder / "layout"
        source = f'#include <stdio.h>\n#include "{header}"\nint main(void) {{ {prints} }}\n'
        output_of("cc", "-xc", "-", "-o", program, input=source)
        yield from output_of(program).splitlines()

    def read(self):
        readers = [self.read_schemas, self.read_action, self.read_variables, self.read_exports, self.read_words]
        return set().union(*in_parallel(lambda reader: set(reader()), [*readers, self.read_python, self.read_c]))

    def lost(self, items, read):
        """Those of `items` that are neither among what was `read` nor work when tried."""
        return self.refused([item for item in items if item not in read])


def main():
    tree = Path(sys.argv[1]).resolve() if len(sys.argv) > 1 else ROOT
    with tempfile.TemporaryDirectory() as folder:
        product = Product(Path(folder), tree)
        candidates = list(product.candidates())
        refused = product.refused(candidates)
        print(*sorted(product.read() | set(candidates) - set(refused)), sep="\n")
    if refused:
        sys.exit("The product refuses these, so mend their samples:\n" + "\n".join(refused))


if __name__ == "__main__":
    main()
