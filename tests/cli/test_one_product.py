"""The conventions that all commands keep, held by walking --help. See "One product" in docs/architecture.md."""

import collections
import json
import re
import shlex
import shutil
import subprocess

import pytest
from help_pages import commands, help_of, options_of
from json_schemas import SCHEMAS, validate
from locations import FIXTURES, ROOT
from synthetic_results import row, write_run

# Each of these works in the folder that `inputs` makes.
WORKING = {
    "run": "m.hlo --list",
    "gemm": "--list",
    "trace": "-- true",
    "stats": "trace.gz",
    "cost": "m.hlo",
    "explain": "launch.json",
    "convert": "m.hlo -",
    "build": "-- true",
    "digest": "build.log",
    "compare": "old new",
    "bisect": "m.hlo --flags=--xla_a=1",
    "extract": "m.hlo",
    "report": "new",
    "merge": "new",
    "history add": "new",
    "history list": "",
    "history show": "a",
    "history changes": "",
    "history export": "",
    "doctor": "",
    "init": "",
    "completions": "bash",
    "man": "",
}
PLACEHOLDERS = {"DURATION", "SIZE", "PERCENT", "SHARE", "N", "LIST", "PATTERN", "FILE", "DIR", "RESULTS", "HOST:PORT"}
PLACEHOLDERS |= {"NAME", "COMMIT", "DATE", "FLAGS", "BASELINE", "I/N", "SPEC", "OPTION", "DURATION|H:M:S"}
TYPED = {"DURATION": ["90s", "2m", "1m30s", "1.5 h"], "SIZE": ["8G", "8GiB", "1.5 GB"], "PERCENT": ["2%", "2"]}


@pytest.fixture
def inputs(warpgauge, tmp_path):
    shutil.copy(ROOT / "examples/attention.hlo", tmp_path / "m.hlo")
    shutil.copy(FIXTURES / "traces/h200-short-dip.xplane.pb.gz", tmp_path / "trace.gz")
    shutil.copy(FIXTURES / "digest/ptxas_verbose_spills.log", tmp_path / "build.log")
    shutil.copy(FIXTURES / "launches/without_code.json", tmp_path / "launch.json")
    (tmp_path / "suites").mkdir()
    (tmp_path / "suites/all.toml").write_text('# Ours.\n[[benchmark]]\nfile = "../m.hlo"\n')
    (tmp_path / "kineto.json").write_text('{"schemaVersion": 1, "traceEvents": []}')
    for number, name in enumerate(["old", "new"]):
        write_run(tmp_path / name / "results.json", [row("a", 1000)], number)
    warpgauge("history", "add", "old")
    return tmp_path


def own_options():
    """Less those that are spelled as XLA's tools and the CUTLASS profiler spell them."""
    of_run = {option.flag for option in options_of("run")} - {"--device"}
    for command in WORKING:
        yield from ((command, option) for option in options_of(command) if command != "gemm" or option.flag in of_run)


def line_with(command, *options):
    return [*command.split(), *options, *WORKING[command].split()]


def test_every_help_has_one_layout():
    assert set(WORKING) == {command for command in commands() if not command.startswith("xla ")}
    for command in commands():
        summary, usage, *_, statuses, examples = help_of(command).split("\n\n")
        assert re.fullmatch(r"[A-Z][a-z]+,? .*[^.]", summary) and summary.split()[0] not in ["A", "An", "The"]
        assert usage.startswith(f"Usage: warpgauge {command}") and statuses.startswith("Exit status: ")
        assert max(map(len, help_of(command).removesuffix(examples).splitlines())) <= 100
        title, *lines = examples.splitlines()
        assert title == "Examples:" and lines
        for line in lines:
            used = re.findall(r"--[\w-]+", line.split(f"warpgauge {command}")[1].split(" -- ")[0])
            assert set(used) <= {option.flag for option in options_of(command)}, line
    assert max(map(len, help_of().splitlines())) <= 100


def test_a_flag_has_one_spelling_and_one_kind_of_value():
    values = collections.defaultdict(set)
    for command, (flag, value, text) in own_options():
        is_choice = re.fullmatch(r"[a-z_-]+(\|[a-z_-]+)+", value)
        assert re.fullmatch(r"-(-[a-z]+)+", flag) and (is_choice or value in PLACEHOLDERS | {""}), (command, flag)
        assert "(also --" not in text or flag == "--iterations"
        assert "(default: " in text or not (is_choice or value in ["DURATION", "SIZE", "PERCENT", "SHARE", "N"]), flag
        values[flag].add("choice" if is_choice else value)
    # Each chooses devices: run a kind of them, and stats some of those in a trace. stats was released with a count
    # after --explain.
    assert {flag for flag, kinds in values.items() if len(kinds) > 1} == {"--device", "--explain"}


def test_every_flag_takes_quantities_as_typed(warpgauge, inputs):
    flags = [(command, flag, TYPED[value]) for command, (flag, value, _) in own_options() if value in TYPED]
    assert len(flags) > 20
    for command, flag, forms in flags:
        assert f"error: {flag}: 'soon' is not" in warpgauge(*line_with(command, flag, "soon"), status=2).stderr
        # This later mistake ends the command as soon as its values are read.
        stop = next(option.flag for option in options_of(command) if option.value in ["DIR", "FILE"])
        for form in forms:
            refusal = warpgauge(*line_with(command, flag, form, stop, "--late"), status=2).stderr
            assert f"{stop} needs a value" in refusal
    assert warpgauge(*line_with("gemm", "--profiling-duration", "1.5s")).stdout
    assert warpgauge(*line_with("run", "--check-tolerance", "0.1%")).stdout


def test_suite_keys_are_spelled_and_typed_as_flags_are(warpgauge, inputs):
    values = {"DURATION": "1m30s", "PERCENT": "2%", "SHARE": "0.1%", "N": 1, "": True, "FLAGS": "--xla_a=1"}
    lines = ["[[benchmark]]", 'file = "m.hlo"']
    for flag, value, _ in options_of("run"):
        if flag == "--out":
            break
        if flag not in ["--filter", "--plugin", "--save-arrays", "--require-trusted"]:
            key = flag.removeprefix("--").removeprefix("no-").replace("-", "_")
            lines.append(f"{key} = {json.dumps(values.get(value, value.split('|')[0]))}")
    lines += ["[[benchmark]]", 'command = ["true"]', 'bytes = "1.5 GB"']
    lines += ["[[benchmark]]", 'file = "m.hlo"', 'kernel = "k"', "grid = 1", "block = 1", "arguments = []"]
    lines += ['shared_memory = "48KiB"', 'bytes = "1.5 GB"', 'tolerance = "1%"']
    (inputs / "suite.toml").write_text("\n".join(lines))
    assert len(lines) > 25 and len(warpgauge.json("run", "suite.toml", "--list")["benchmarks"]) == 3


def test_a_printed_file_has_standard_output_to_itself(warpgauge, program):
    command = ["sh", "-c", 'echo noise; "$@"', "sh", *program("init launch:a")]
    traced = warpgauge("trace", "--csv", "-", "--", *command)
    assert [line.split(",")[0] for line in traced.stdout.splitlines()] == ["name", "a"] and "noise" in traced.stderr
    assert "traceEvents" in warpgauge("build", "--perfetto", "-", "--", *command).stdout.splitlines()[0]


def test_a_dash_is_standard_output(warpgauge, inputs):
    outputs = [
        (command, flag) for command, (flag, value, text) in own_options() if (value, text[:5]) == ("FILE", "Write")
    ]
    assert len(outputs) > 15
    for command, flag in outputs:
        if command == "trace":
            continue
        printed = warpgauge(*line_with(command, flag, "-"), text=False).stdout
        warpgauge(*line_with(command, flag, "written"))
        written = (inputs / "written").read_bytes()
        assert printed and (printed == written or command == "build" and printed[:40] == written[:40]), (command, flag)
        (inputs / "written").unlink()
    for command, (flag, value, _) in own_options():
        if value in ["FILE", "DIR"] and (command, flag) not in outputs and flag not in ["--trace", "--baseline"]:
            assert flag in warpgauge(*line_with(command, flag, "-"), status=2).stderr
    assert not (inputs / "-").exists()


@pytest.mark.parametrize(
    "line, file",
    [
        ("run {} --list", "suites/all.toml"),
        ("cost {}", "m.hlo"),
        ("cost m.hlo --trace {}", "trace.gz"),
        ("convert {} -", "m.hlo"),
        ("stats {}", "trace.gz"),
        ("digest {} --summary", "build.log"),
        ("digest build.log --trace {}", "trace.gz"),
        ("digest build.log --baseline {}", "build.log"),
        ("compare {} new --csv -", "old/results.json"),
        ("report {} --csv -", "new/results.json"),
        ("merge {}", "new/results.json"),
    ],
)
def test_a_dash_is_standard_input(warpgauge, inputs, line, file):
    piped = warpgauge(*line.format("-").split(), input=(inputs / file).read_bytes(), text=False).stdout
    assert piped and piped == warpgauge(*line.format(file).split(), text=False).stdout


def test_every_json_has_a_schema(warpgauge, inputs, program):
    schemas = {"run": "list", "gemm": "list", "trace": "stats", "merge": "results"}
    for command, option in own_options():
        # These two must run or write something, which their own tests hold to the schemas.
        if option.flag == "--json" and command not in ["bisect", "extract"]:
            rest = ["--", *program("init launch:a")] if command == "trace" else WORKING[command].split()
            validate(schemas.get(command, command.split()[0]), warpgauge.json(command, *rest))
    with pytest.raises(AssertionError, match="lacks.*benchmarks.colour"):
        validate("list", {"schema_version": 1, "benchmarks": [{"name": "a", "kind": "hlo", "tags": [], "colour": 1}]})


def properties_in(node):
    if isinstance(node, dict):
        yield from node.get("properties", {}).items()
        for member in node.values():
            yield from properties_in(member)


def test_json_keys_are_described_and_carry_their_unit():
    shared = {}
    for name, schema in SCHEMAS.items():
        assert f"{name}.schema.json" in (ROOT / "docs/json.md").read_text()
        for key, node in properties_in(schema):
            assert re.fullmatch(r"[a-z]+(_[a-z]+)*", key) and node.get("description"), (name, key)
            assert not re.search(r"_(us|ms|sec|seconds|[kmg]i?b|ghz|percent|pct)$|(?<!_per)_s$", key)
            if node.get("type") in ["number", "integer"]:
                assert key.endswith("_ns") or not re.search("time|duration|wall|elapsed|span", key), key
                assert key.endswith("_bytes") or "memory" not in key or key.endswith("_ns"), key
                assert key.endswith("_mhz") or "clock" not in key, key
        # Each file stands alone, so it has its own copy of what it shares.
        for part, node in schema.get("$defs", {}).items():
            assert shared.setdefault(part, node) == node, f"{part} differs in {name}.schema.json"


def test_a_result_reads_the_same_in_every_table(warpgauge, inputs):
    lopsided = row("b", 2000, cost={"flops": 5e6, "bytes_accessed": 3e5})
    lopsided["time"].update(ci_low_ns=1980, ci_high_ns=2060)
    write_run(inputs / "r.json", [lopsided], 2)
    warpgauge("history", "add", "r.json")
    for line in ["merge r.json", "report r.json --markdown -", "history show b"]:
        text = " ".join(warpgauge(*line.split()).stdout.replace("|", " ").split())
        assert "Time 95% interval" in text and "2.000 us ±3.0%" in text
        assert line.startswith("history") or ("TFLOP/s GB/s" in text and "2.500 150.0" in text)


MISTAKES = [
    ("comapre old new", "Did you mean 'compare'?"),
    ("histroy list", "Did you mean 'history'?"),
    ("history shwo a", "Did you mean 'show'?"),
    ("history old", "Choose from: add, list"),
    ("add new", "Did you mean 'history add'?"),
    ("benchmark m.hlo", "Did you mean 'run'?"),
    ("bench m.hlo", "a Python function: warpgauge.bench. For a module or a suite, use 'warpgauge run'."),
    ("autotune", "a Python function: warpgauge.autotune."),
    ("compare m.hlo ./m.hlo", "Try: warpgauge cost m.hlo ./m.hlo\nOr time them: warpgauge run ./m.hlo --against m.hlo"),
    ("cost old/results.json new/results.json", "Try: warpgauge compare old/results.json new/results.json"),
    ("explain new", "holds results, not machine code\nTry: warpgauge report new"),
    ("explain trace.gz", "Try: warpgauge stats trace.gz"),
    ("explain m.hlo", "Try: warpgauge run m.hlo --explain"),
    ("stats trace.gz --explain", "--explain needs a count here"),
    ("stats --explain trace.gz", "--explain needs a count here"),
    ("trace --explain -- true", "use 'warpgauge run --explain'"),
    ("run m.hlo --variants= --variants=--xla_a=1 --race", "--race does not go with modules"),
    ("bisect m.hlo --flags=--xla_a=1 --mode=both", "--mode cannot be 'both'"),
    ("version", "Did you mean '--version'?"),
    ("--json run m.hlo", "Options follow the command"),
    ("trace.gz", "Try: warpgauge stats trace.gz"),
    ("run", "For example: warpgauge run module.hlo"),
    ("run m.hlo --iter 5", "Did you mean '--iterations'?"),
    ("run m.hlo --max_time 5", "Did you mean '--max-time'?"),
    ("run m.hlo -json", "Did you mean '--json'?"),
    ("run m.hlo -o out", "Did you mean '--out'?"),
    ("run m.hlo --markdown x", "It belongs to compare, report."),
    ("digest build.log --top 3", "Did you mean '--all'?"),
    ("run m.hlo --out --json", "--out needs a value"),
    ("run m.hlo --out results.json", "--out takes a folder"),
    ("run m.hlo --timeout 0", "more than zero"),
    ("run m.hlo --durations old", "--durations is for --shard"),
    ("run m.hlo --slurm --out o --time-limit 30", "as in 30m"),
    ("run m.hlo --json=saved.json", "--json > saved.json"),
    ("stats trace.gz --json saved.json", "--json > saved.json"),
    ("trace --delay 1s python x.py -v", "warpgauge trace --delay 1s -- python x.py -v"),
    ("digest true -j", "warpgauge digest -- true -j"),
    ("build true", "warpgauge build -- true"),
    ("run suites", "such as suites/all.toml"),
    ("cost .", "such as ./m.hlo"),
    ("merge --json absent.json", "Give the folders"),
    ("stats new", "there is no trace in new"),
    ("run new", "Try: warpgauge report new"),
    ("stats trace.gz --html suites", "not a folder"),
    ("cost trace.gz", "holds a trace, not an HLO module\nTry: warpgauge stats trace.gz"),
    ("cost kineto.json", "Try: warpgauge stats kineto.json"),
    ("stats m.hlo", "Try: warpgauge run m.hlo"),
    ("stats new/results.json", "Try: warpgauge report new/results.json"),
    ("compare m.hlo new", "holds an HLO module, not results or a trace"),
    ("compare new warpgauge-history.db", "after --history"),
    ("history add trace.gz", "holds a trace"),
    ("history list --benchmarks --last 1", "--last is for the list of runs"),
    ("cost trace.gz --trace m.hlo", "after --trace"),
    ("digest trace.gz --trace build.log", "after --trace"),
    ("convert m.pb m.hlo", "The module comes first"),
    ("compare - -", "only one of its inputs"),
    ("digest --trace -", "only one of its inputs"),
    ("compare old new --json --csv -", "both go to standard output"),
    ("report new --html - --csv -", "both go to standard output"),
    ("report new --html x --csv x", "would overwrite another output"),
    ("report --html old/results.json new", "would overwrite results"),
    ("stats trace.gz --perfetto ./trace.gz", "would overwrite an input"),
    ("convert m.hlo trace.gz", "would overwrite a trace"),
]


def test_mistakes_get_a_remedy_and_change_no_file(warpgauge, inputs):
    def files():
        return {path: path.read_bytes() for path in inputs.rglob("*") if path.is_file()}

    before = files()
    for line, remedy in MISTAKES:
        result = warpgauge(*shlex.split(line), status=2)
        assert result.stdout == "" and result.stderr.startswith("error: ") and remedy in result.stderr, line
        assert files() == before, line


def test_a_suite_is_told_that_modules_do_not_race(warpgauge, inputs):
    (inputs / "race.toml").write_text('[[benchmark]]\nfile = "m.hlo"\nrace = true\n')
    assert "race does nothing" in warpgauge("run", "race.toml", "--list").stderr
    assert warpgauge("run", "suites/all.toml", "--list").stderr == ""


def test_the_reference_has_no_code_span_that_swallows_a_quote(warpgauge):
    assert not re.search(r"`--[a-z-]+'`", warpgauge("man", "--format=markdown").stdout)


def test_answers_start_with_their_conclusion(warpgauge):
    def first_line(*words):
        return warpgauge(*words, cwd=ROOT / "examples/recordings", status=None).stdout.splitlines()[0]

    trace = ["stats", "noisy_gemm.xplane.pb.gz"]
    assert "_NNT takes 99%. Its time follows the SM" in first_line(*trace)
    assert first_line(*trace, "--filter=sm80").startswith("Of the 21.43 ms of kernels counted here, sm80")
    assert "counted here, 100% is in no op." in first_line(*trace, "--by=op")
    assert "distinct instructions that can run alone, these 3 cost most. Nothing was written" in first_line(
        "extract", "encoder/encoder.json.gz", "--top=3"
    )


def test_traces_claim_no_confidence_and_name_frames_as_python_does(warpgauge):
    recordings = ROOT / "examples/recordings"
    shown = warpgauge(
        "compare", "step_tf32.xplane.pb.gz", "step_padded.xplane.pb.gz", cwd=recordings, status=None
    ).stdout
    assert shown.endswith("Threshold 0.5%.\n") and "its noise is unknown" in shown
    shown = warpgauge("stats", recordings / "gpt2_train.xplane.pb.gz").stdout
    assert "in api.py:2757 block_until_ready" in shown and "\nand 51 more; --top 0 lists them\n" in shown


def test_swapped_results_are_pointed_out(warpgauge, inputs):
    assert "new ran after old" in warpgauge("compare", "new", "old").stderr
    assert warpgauge("compare", "old", "new").stderr == ""
    (inputs / "warpgauge-history.db").unlink()
    assert "Give OLD before NEW" in warpgauge("compare", "new", status=2).stderr


def test_the_smallest_results_of_the_manual_are_read(warpgauge):
    sample = re.search(r"```json\n(.*?)```", (ROOT / "docs/json.md").read_text(), re.S)[1]
    validate("results", json.loads(sample))
    assert "| step | 8.110 ms | ±0.25% |" in warpgauge("report", "-", "--markdown", "-", input=sample).stdout


def test_the_reference_is_current(warpgauge):
    stale = "run: build/warpgauge man --format markdown > docs/commands.md"
    assert (ROOT / "docs/commands.md").read_text() == warpgauge("man", "--format", "markdown").stdout, stale


def test_the_reference_has_every_variable_that_is_read(warpgauge):
    pattern = r'(environment|environment_paths|getenv|count_in|_first_file)\("[A-Z][A-Z0-9_]+"'
    found = subprocess.run(["grep", "-rhoE", pattern, ROOT / "src", ROOT / "python"], capture_output=True, text=True)
    variables = set(re.findall(r'"(\w+)"', found.stdout))
    listed = warpgauge("man", "--format", "markdown").stdout.split("## Environment")[1].split("\n## ")[0]
    assert len(variables) > 20 and variables <= set(re.findall(r"\w+", listed)), "add it to src/cli/commands/man.cpp"
