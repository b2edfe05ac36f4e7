"""`bisect`, and several sets of flags in one run. tests/unit/bisect has the search under noise."""

import json
import os
import signal
import subprocess

import pytest
from fake_gpus import FAKE_GPU, card
from harmless_flags import among_harmless
from json_schemas import validate
from locations import BINARY, ROOT
from plugin_builds import write_builds

UNFUSED = "--xla_disable_hlo_passes=fusion"
UPDATE = ROOT / "examples/sgd_update.hlo"
QUICK = ("--iterations=12", "--warmup-iterations=2")


def module(*lines):
    return "HloModule m\nENTRY e {\n" + "\n".join(lines) + "\n}\n"


@pytest.fixture
def gpu(warpgauge, fake_machine):
    """The nth kernel takes n times 10 us, so the update takes 10 us fused and 60 us unfused."""
    warpgauge.env.update(card(ripple=0))


def test_one_harmful_flag_among_32_on_the_cpu(warpgauge):
    """Unfused, four million products are computed to keep a thousand: far more than any neighbour can do to a time."""
    lines = [
        "x = f32[2048,2048] parameter(0)",
        "y = f32[2048,2048] reverse(x), dimensions={0}",
        "z = f32[2048,2048] multiply(y, y)",
    ]
    lines += ["i = s32[] parameter(1)", "ROOT s = f32[32,32] dynamic-slice(z, i, i), dynamic_slice_sizes={32,32}"]
    (warpgauge.folder / "m.hlo").write_text(module(*lines))
    flags = among_harmless([UNFUSED], seed=5)
    found = warpgauge.json("bisect", "m.hlo", "--device=cpu", *QUICK, "--threshold=200%", f"--flags={flags}", status=1)
    assert validate("bisect", found)["culprits"] == [UNFUSED] and len(found["trials"]) <= 12
    assert found["slowdowns"][0]["module"]["changes"][0]["causes"] == ["compiler"] and "metric" not in found


def test_harmless_flags_are_called_so(warpgauge, gpu):
    result = warpgauge("bisect", UPDATE, *QUICK, "--flags", among_harmless([], seed=0))
    assert result.stdout.startswith("No culprit: no slowdown reaches the threshold of 2%")
    assert "2 trials in 6 processes" in result.stdout and "Trial 2, 32 of 32 flags: 10." in result.stderr


def test_two_passes_that_do_harm_only_together(warpgauge, gpu):
    """The simplifier cancels the two negations, and fusion hides them."""
    lines = [
        "x = f32[8,8] parameter(0)",
        "n = f32[8,8] negate(x)",
        "m = f32[8,8] negate(n)",
        "ROOT t = f32[8,8] tanh(m)",
    ]
    (warpgauge.folder / "m.hlo").write_text(module(*lines))
    flags = "--flags=--xla_disable_hlo_passes=algsimp,cse,fusion,reshape-mover"
    found = warpgauge.json("bisect", "m.hlo", *QUICK, flags, status=1)
    [cause] = found["slowdowns"]
    assert found["metric"] == "busy"
    assert cause["culprits"] == ["--xla_disable_hlo_passes=algsimp", UNFUSED]
    assert cause["slowdown"]["ratio"] == pytest.approx(6, rel=0.1) and cause["alone_ratios"] == pytest.approx(
        [1, 1], rel=0.02
    )


def test_a_flag_that_the_benchmark_has_already_is_still_found(warpgauge, gpu, tmp_path):
    (tmp_path / "s.toml").write_text(f'[[benchmark]]\nfile = "{UPDATE}"\nxla_flags = "{UNFUSED},cse"\n')
    flags = f"--flags=--xla_disable_all_hlo_passes=true --xla_disable_all_hlo_passes=false {UNFUSED}"
    found = warpgauge.json("bisect", "s.toml", *QUICK, flags, env={"XLA_FLAGS": UNFUSED}, status=1)
    assert found["culprits"] == [UNFUSED] and "passes=true is left out" in found["notes"][0]


def test_mistakes_are_errors(warpgauge):
    def error(*arguments):
        return warpgauge("bisect", *arguments, "--device=cpu", *QUICK, status=2).stderr

    assert "no pass called 'fusoin'\nDid you mean 'fusion'?" in error(
        UPDATE, "--flags=--xla_disable_hlo_passes=cse,fusoin"
    )
    assert "with --xla_nothing=1, it fails" in error(UPDATE, "--flags=--xla_cpu_enable_fast_math=false --xla_nothing=1")
    assert "'fusion' is not an XLA flag" in error(UPDATE, "--flags=fusion")
    assert "no flags to bisect" in error(UPDATE, "--flags=")
    assert "one of --flags, --plugins and --git" in error(UPDATE)
    assert "--filter" in error(ROOT / "examples/nightly.toml", "--flags=--xla_a=1")
    assert "no plugin file b.so" in error(UPDATE, f"--plugins={BINARY},b.so")
    assert "order of these plugins" in error(UPDATE, "--plugins", "a.so", "b.so", "--plugins", "c.so")
    assert "--out DIR" in error(UPDATE, "--flags=--xla_a=1", "--resume")


def test_it_resumes_where_it_was_interrupted(warpgauge, gpu):
    arguments = [
        "bisect",
        UPDATE,
        *QUICK,
        "--out=out",
        "--flags",
        f"--xla_dump_hlo_as_url=false {UNFUSED} --xla_dump_hlo_as_dot=false",
    ]
    first = subprocess.Popen(
        warpgauge.command(*arguments), env=warpgauge.env, cwd=warpgauge.folder, stderr=subprocess.PIPE, text=True
    )
    next(line for line in first.stderr if line.startswith("Trial 3"))
    first.send_signal(signal.SIGINT)
    assert "--resume goes on" in first.stderr.read() and first.wait() == 130

    assert "Add --resume" in warpgauge(*arguments, status=2).stderr
    assert "another benchmark, candidates" in warpgauge(*arguments, "--seed=3", "--resume", status=2).stderr
    second = warpgauge(*arguments, "--resume", status=1)
    assert "Trial 2," not in second.stderr and second.stdout.startswith(f"{UNFUSED} slows sgd_update: 10.")
    third = warpgauge(*arguments, "--resume", status=1)
    assert "Trial" not in third.stderr and third.stdout == second.stdout
    trials = json.loads((warpgauge.folder / "out/bisection.json").read_text())["trials"]
    assert (
        "was split"
        in warpgauge("compare", *(f"out/{each['folder']}" for each in trials if "folder" in each), status=1).stdout
    )


def test_the_first_slow_plugin(warpgauge, gpu, tmp_path):
    builds = write_builds(tmp_path, FAKE_GPU / "libfake_plugin.so", UNFUSED, first_slow=5, count=7)
    (tmp_path / "3.so").write_text("a build that broke")
    found = warpgauge.json("bisect", UPDATE, *QUICK, "--plugins", *builds, status=1)
    [cause] = validate("bisect", found)["slowdowns"]
    assert (found["culprits"], cause["baseline"]) == (["5.so"], ["4.so"])
    assert cause["module"]["changes"][0]["causes"] == ["compiler"]


def test_git_bisect_finds_the_commit(warpgauge, gpu, tmp_path):
    checkout = tmp_path / "checkout"
    checkout.mkdir()
    env = {**warpgauge.env, "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}

    def git(*arguments, check=True):
        command = ["git", "-c", "user.name=a", "-c", "user.email=a@example.com", *map(str, arguments)]
        return subprocess.run(command, cwd=checkout, env=env, text=True, capture_output=True, check=check)

    lines = ["x = f32[8,8] parameter(0)", "y = f32[8,8] tanh(x)"]
    product = "z = f32[8,8] dot(y, y), lhs_contracting_dims={1}, rhs_contracting_dims={0}"
    (tmp_path / "good.hlo").write_text(module(*lines))
    git("init")
    for number in range(9):
        text = "does not build" if number == 4 else module(*lines, *[product] * (number >= 6))
        (checkout / "source").write_text(f"// {number}\n{text}")
        git("add", "source")
        git("commit", "-m", f"change {number}")
    git("bisect", "start", "HEAD", "HEAD~8")
    step = [BINARY, "bisect", "m.hlo", "--git", *QUICK, "--against", "../good.hlo"]
    build = ["--", "sh", "-c", "grep -q HloModule source && cp source m.hlo"]
    # A slip must stop git, and not pass for a bad commit.
    for slip in ["--against=absent.hlo", "--thresold=1%", "--filter=other"]:
        assert subprocess.run([*step, slip], cwd=checkout, env=env, capture_output=True).returncode == 128
    output = git("bisect", "run", *step, *build).stdout
    (tmp_path / "moves.toml").write_text('[[benchmark]]\nfile = "checkout/m.hlo"\n')
    moving = warpgauge("bisect", "m.hlo", "--git", "--against=../moves.toml", cwd=checkout, status=128)
    assert "changes with the commit" in moving.stderr
    assert git("log", "-1", "--format=%s", "refs/bisect/bad").stdout == "change 6\n"
    assert all(f"\n{word}: " in output for word in ["Good", "Bad", "Skip"]) and "dot f32[8,8] is new" in output


def test_variants_take_turns_and_are_ranked_with_ties(warpgauge, gpu, tmp_path):
    table = f'{{ plain = "", "Un/fused" = ["{UNFUSED}"], '
    table += 'alike = "--xla_dump_hlo_as_url=false", broken = "--xla_nothing=1" }'
    (tmp_path / "s.toml").write_text(
        f'[[benchmark]]\nname = "m"\nfile = "{UPDATE}"\nprocesses = 2\nvariants = {table}\n'
    )
    results = warpgauge.json("run", "s.toml", *QUICK, "--out=out", status=1)
    plain, unfused, alike, broken = validate("results", results)["benchmarks"]
    assert [(row["name"], row["rank"]["place"], row["rank"]["tied"]) for row in [plain, unfused, alike]] == [
        ("m/plain", 1, True),
        ("m/Un/fused", 3, False),
        ("m/alike", 1, True),
    ]
    assert len(unfused["time"]["process_medians_ns"]) == 2 and unfused["workload"]["parameters"]["xla_flags"] == UNFUSED
    assert "--xla_nothing=1" in broken["error"] and "xla_flags" not in plain["workload"]["parameters"]
    assert warpgauge("merge", "out", status=None).stdout.startswith(
        "m/plain and m/alike are the fastest, and cannot be told apart."
    )
    modules = [tmp_path / "out" / row["artifacts"]["optimized_hlo"] for row in [plain, unfused]]
    assert warpgauge.json("cost", *modules)["diff"]["changes"][0]["kind"] == "split"


def test_variants_on_the_command_line(warpgauge):
    def names(*variants, status=0):
        result = warpgauge("run", UPDATE, "--list", *(f"--variants={each}" for each in variants), status=status)
        return [line.split()[0] for line in result.stdout.splitlines()] or result.stderr

    assert names("", f"slow={UNFUSED}", "--xla_a=1 --xla_b") == [
        f"sgd_update/{name}" for name in ["default", "slow", "a=1,b"]
    ]
    assert "two variants or more" in names(UNFUSED, status=2)
    assert "two variants are named 'a'" in names("a=", "a=--xla_a=1", status=2)
    assert "is not an XLA flag" in names("", "xla_a=1", status=2)
