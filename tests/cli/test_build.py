"""`warpgauge build` with fake compilers and no cgroup: what the build sees, and what the user sees."""

import json
import os
import pty
import re
import shutil
import signal
import subprocess

import pytest
from locations import FIXTURES
from synthetic_builds import (
    MIB,
    checked_report,
    install_fake_compilers,
    journal,
    make_all,
    most_at_once,
    notes,
    run,
    started,
    state_of,
)
from waiting import wait_until


@pytest.fixture
def folder(warpgauge):
    install_fake_compilers(warpgauge.folder)
    for name in ["MAX_JOBS", "NVTE_BUILD_MAX_JOBS", "CMAKE_BUILD_PARALLEL_LEVEL", "MAKEFLAGS", "LD_PRELOAD"]:
        warpgauge.env.pop(name, None)
    warpgauge.env["TMPDIR"] = str(warpgauge.folder)
    return warpgauge.folder


def build(warpgauge, *arguments, **options):
    return checked_report(warpgauge("build", "--json", *arguments, **options).stdout)


def test_jobs_limit_the_steps_of_an_unlimited_make(warpgauge, folder):
    make = make_all(folder, {f"f{i}": "await=go sleep=150" for i in range(9)})
    with started(warpgauge, warpgauge.command("build", "--json", "--jobs=3", "--", *make)) as process:
        # On a busy machine a step could end before the third has started.
        wait_until(lambda: len(notes(folder)) >= 3)
        (folder / "go").touch()
        output, errors = process.communicate(timeout=60)
    assert process.returncode == 0, errors
    report = checked_report(output)
    assert most_at_once(folder) == 3
    assert {file["name"] for file in report["files"]} == {f"f{i}.cpp" for i in range(9)}
    assert not list(folder.glob("warpgauge-*"))


def test_an_evicted_step_runs_again_unseen_and_history_spares_it(warpgauge, folder):
    steps = {name: f"say=out-{name} warn=err-{name} grow=100 work=100" for name in "ab"}
    command = ["build", "--json", "--memory=130M", "--jobs=2", "--perfetto=t.json", "--", *make_all(folder, steps)]
    result = warpgauge(*command)
    report = checked_report(result.stdout)
    assert report["evictions"] >= 1
    assert len(notes(folder)) == 4 + report["evictions"]
    assert sorted(re.findall(r"(?:out|err)-\w", result.stderr)) == ["err-a", "err-b", "out-a", "out-b"]
    assert "Killed" not in result.stderr
    assert report["peak_bytes"] < 145 * MIB
    assert all(98 * MIB <= file["peak_bytes"] < 110 * MIB for file in report["files"])

    slices = [event for event in json.loads((folder / "t.json").read_text())["traceEvents"] if event["ph"] == "X"]
    assert sorted(event["name"] for event in slices if "evicted" not in event["name"]) == [
        "a.cpp (host)",
        "b.cpp (host)",
    ]
    assert len(slices) == 2 + report["evictions"]

    again = checked_report(warpgauge(*command).stdout)
    assert again["lost_cpu_ns"] == 0


def test_history_follows_a_project_into_pips_next_folder(warpgauge, folder):
    for random in ["ab12cd34", "zz98yy76"]:
        top = folder / f"pip-req-build-{random}"
        (top / "csrc").mkdir(parents=True)
        (top / "pyproject.toml").write_text('[tool.other]\nname = "no"\n[project]\nname = "Fast_Ops"\n')
        [step] = build(warpgauge, "--", "bin/cc1plus", top / "csrc/é k.cpp", "grow=10")["steps"]
        assert (step["project"], step["file"]) == ("fast-ops", "csrc/é k.cpp")
    [profile] = (folder / ".cache/build/profiles").iterdir()
    assert [step["file"] for step in json.loads(profile.read_text())["steps"]] == ["csrc/é k.cpp"]


def test_a_stored_profile_gives_the_time_left_and_a_broken_one_a_warning(warpgauge, folder):
    (folder / "PKG-INFO").write_text("Name: sample\n")
    profile = folder / ".cache/build/profiles/sample.json"
    for parent in reversed(profile.parents[:3]):
        parent.mkdir(0o700)
    shutil.copy(FIXTURES / "build/profile_v1.json", profile)
    # It waits for us, since a busy machine may print no line within any given second.
    step = ["bin/cc1plus", "main.cpp", "grow=20", "work=300", "await=seen"]
    with started(warpgauge, warpgauge.command("build", "--status-interval=200ms", "--", *step)) as process:
        line = next(line for line in process.stderr if "left" in line and "in 2" in line)
        (folder / "seen").touch()
        process.communicate()
    assert re.search(r"1 running, 0 done; 2\d\.\d MiB of .*; up to \d[\dhms ]+ left; main.cpp \(host\) for \d", line)

    profile.write_text('{"schema_version": 2, "steps": []}')
    [warning] = build(warpgauge, "--", "bin/cc1plus", "main.cpp")["warnings"]
    assert "version 2" in warning
    assert build(warpgauge, "--", "bin/cc1plus", "main.cpp")["warnings"] == []


def test_the_folder_of_a_killed_build_goes_after_a_day(warpgauge, folder):
    def age(paths):
        for path in paths:
            os.utime(path, (0, 0))

    command = warpgauge.command("build", "--", "bin/cc1plus", "main.cpp", "note=started", "await=never")
    (folder / "warpgauge-master").mkdir(0o700)
    with started(warpgauge, command) as process:
        wait_until(lambda: notes(folder))
        [left] = folder.glob(f"warpgauge-*-{process.pid}-*")
        age(folder.glob("warpgauge-*"))
        warpgauge("build", "--", "true")
        assert left.is_dir()
        os.killpg(process.pid, signal.SIGKILL)
    left.touch()
    warpgauge("build", "--", "true")
    assert left.is_dir()
    age([left])
    warpgauge("build", "--", "true")
    assert [path.name for path in folder.glob("warpgauge-*")] == ["warpgauge-master"]


def test_later_phases_take_the_source_of_their_nvcc(warpgauge, folder):
    steps = []
    for number, work in [("80", 100), ("90a", 40)]:
        steps.append(f"run=bin/cicc --orig_src_path_name {folder}/k.cu -arch compute_{number} work={work}")
        steps.append(f"run=bin/ptxas -arch=sm_{number} /tmp/tmpxft_1-7_k.ptx")
    result = warpgauge("build", "--", "bin/nvcc", *steps, "run=bin/cc1plus /tmp/tmpxft_1-6_k.cudafe1.cpp")
    assert result.stdout == ""
    assert "Build: 1 file in" in result.stderr
    assert re.findall(r"^  (k\.cu|cicc|ptxas|host|sm_\w+)  ", result.stderr, re.M)[:2] == ["k.cu", "cicc"]
    assert re.findall(r"^  (sm_\w+)  ", result.stderr, re.M) == ["sm_80", "sm_90a"]


@pytest.mark.parametrize("ending", ["exit=3", f"signal={signal.SIGUSR1}", f"signal={signal.SIGKILL}"])
def test_the_build_sees_a_step_end_as_it_really_did(warpgauge, folder, ending):
    script = f"bin/cc1plus a.cpp note=ran say=data warn=trouble {ending} 2>&1 | cat; bin/cc1plus a.cpp {ending}"
    plain = run(warpgauge, ["sh", "-c", script + "; exit $?"])
    governed = warpgauge("build", "--", "sh", "-c", script + "; exit $?", status=plain.returncode)
    assert governed.stdout == plain.stdout == "data\ntrouble\n"
    assert plain.stderr in governed.stderr
    assert notes(folder) == ["ran", "ran"]


@pytest.mark.parametrize("compiler", ["g++", "clang++" if shutil.which("clang++") else "clang++-19", "nvcc"])
def test_a_compile_error_keeps_its_text_and_status(warpgauge, folder, compiler):
    if not shutil.which(compiler):
        pytest.skip(f"needs {compiler}")
    source = "bad.cu" if compiler == "nvcc" else "bad.cpp"
    (folder / source).write_text("int f() { return missing; }\n")
    plain = run(warpgauge, [compiler, "-c", source])
    governed = warpgauge("build", "--json", "--", compiler, "-c", source, status=plain.returncode)
    assert plain.returncode != 0 and "missing" in plain.stderr
    assert plain.stderr in governed.stderr
    last = checked_report(governed.stdout)["steps"][-1]
    assert (last["file"], last["status"]) == (source, "failed")


def test_real_pipes_and_link_time_optimisation_need_only_one_job(warpgauge, folder):
    (folder / "main.c").write_text("int main(void) { return 42; }\n")
    script = "gcc -E main.c | gcc -x c -c - -o piped.o && gcc -pipe -flto -c main.c && gcc -flto main.o -o app && ./app"
    report = build(warpgauge, "--jobs=1", "--", "sh", "-c", script, status=42)
    steps = [(step["phase"], step["file"]) for step in report["steps"]]
    assert steps[:2] == [("preprocess", "main.c"), ("host", "main.c")]
    assert set(steps[2:]) == {("link", "app")} and len(steps) > 3


def test_ccache_misses_are_governed_and_hits_still_hit(warpgauge, folder):
    if not shutil.which("ccache"):
        pytest.skip("needs ccache")
    (folder / "a.c").write_text("int a;\n")
    warpgauge.env = {name: value for name, value in warpgauge.env.items() if not name.startswith("CCACHE_")}
    env = {"CCACHE_DIR": str(folder / "ccache")}
    phases = [
        {step["phase"] for step in build(warpgauge, "--", "ccache", "gcc", "-c", "a.c", env=env)["steps"]} for _ in "12"
    ]
    assert "host" in phases[0] and "host" not in phases[1]


def test_a_step_over_the_budget_runs_alone_and_is_named(warpgauge, folder):
    command = make_all(folder, {"big": "grow=80 sleep=50", "small": "grow=5"})
    errors = warpgauge("build", "--memory=50M", "--", *command).stderr
    assert re.search(r"big.cpp \(host\) needed 8\d\.\d MiB, more than the budget of [45]\d\.\d MiB", errors)
    assert "small.cpp (host) needed" not in errors


@pytest.mark.parametrize(
    ("number", "to_group"), [(signal.SIGINT, True), (signal.SIGINT, False), (signal.SIGTERM, False)]
)
def test_an_interruption_ends_the_whole_tree_and_nobody_else(warpgauge, folder, number, to_group):
    # Had the old step grown first, there would be no room to start the next.
    steps = {"old": "await=both grow=60 note=grown await=never", "paused": "await=go grow=60", "waiting": "await=never"}
    make = " ".join(make_all(folder, steps))
    # As pip does, the top process leaves its children behind. One is in a session of its own.
    script = f"setsid sh -c 'echo stray $$ >> journal; exec sleep 600' & echo top $$ >> journal; {make}; true"
    (folder / "Makefile").write_text(
        (folder / "Makefile")
        .read_text()
        .replace("paused:\n\t@", "paused:\n\t@until grep -qs start-old journal; do sleep 0.01; done; sleep 0.2;")
        .replace("waiting:\n\t@", "waiting:\n\t@until test -e go; do sleep 0.01; done; sleep 0.1; ")
    )
    # The shell leaves warpgauge a child that is no part of the build.
    outer = 'sleep 600 >/dev/null 2>&1 & echo $! > bystander; exec "$@"'
    command = [
        "sh",
        "-c",
        outer,
        "sh",
        *warpgauge.command("build", "--memory=100M", "--jobs=2", "--", "sh", "-c", script),
    ]
    with started(warpgauge, command) as process:
        wait_until(lambda: "start-paused" in notes(folder))
        (folder / "both").touch()
        wait_until(lambda: {"grown", "start-paused", "stray"} <= set(notes(folder)))
        (folder / "go").touch()
        wait_until(lambda: state_of(dict(journal(folder))["start-paused"]) == "T")
        (os.killpg if to_group else os.kill)(process.pid, number)
        process.communicate(timeout=60)
        bystander = int((folder / "bystander").read_text())
        assert state_of(bystander) is not None
        os.kill(bystander, signal.SIGKILL)
    assert process.returncode == 128 + number
    assert [note for note, pid in journal(folder) if state_of(pid) is not None] == []
    assert not list(folder.glob("warpgauge-*"))


def test_without_the_supervisor_steps_take_turns_and_output_still_arrives(warpgauge, folder):
    steps = {f"f{i}": f"await=go sleep=30 say=done-{i}" for i in range(5)}
    command = warpgauge.command(
        "build", "--memory=1G", "--jobs=3", "--status-interval=100ms", "--", *make_all(folder, steps)
    )
    with started(warpgauge, command) as process:
        # A step that arrives only after the kill could take the one place from those that run.
        next(line for line in process.stderr if "3 running, 2 waiting" in line)
        first = wait_until(lambda: len(journal(folder)) == 3 and journal(folder))
        process.kill()
        wait_until(lambda: sum(state_of(pid) is not None for _, pid in first) == 1)
        (folder / "journal").unlink()
        (folder / "go").touch()
        output, _ = process.communicate(timeout=60)
    assert sorted(output.split()) == [f"done-{i}" for i in range(5)]
    assert most_at_once(folder) == 1


def test_a_reader_that_leaves_ends_the_build_as_it_would_without_us(warpgauge, folder):
    with started(warpgauge, warpgauge.command("build", "--", "yes")) as process:
        assert process.stdout.readline() == "y\n"
        process.stdout.close()
        assert process.wait(timeout=60) == 128 + signal.SIGPIPE


def test_job_limits_are_raised_unless_the_user_set_one(warpgauge, folder):
    if shutil.which("sccache"):
        pytest.skip("limits stay as they are where sccache is installed")
    command = ["build", "--jobs=6", "--", "sh", "-c", "echo $MAX_JOBS,$CMAKE_BUILD_PARALLEL_LEVEL"]
    assert warpgauge(*command).stdout == "8,8\n"
    result = warpgauge(*command, env={"MAX_JOBS": "1"})
    assert result.stdout == "1,\n"
    assert "MAX_JOBS=1 holds the build to 1 job where 6 could run" in result.stderr


def test_a_low_ulimit_is_pointed_out(warpgauge, folder):
    result = run(
        warpgauge, ["sh", "-c", 'ulimit -v 4194304; exec "$@"', "sh", *warpgauge.command("build", "--", "true")]
    )
    assert "'ulimit -v' allows each process 4.00 GiB" in result.stderr


def test_an_existing_preload_stays_and_ours_needs_only_an_old_libc(warpgauge, folder):
    theirs, ours = (
        warpgauge("build", "--", "printenv", "LD_PRELOAD", env={"LD_PRELOAD": "libm.so.6"}).stdout.strip().split(":")
    )
    assert theirs == "libm.so.6"
    elf = subprocess.run(["readelf", "-dVW", ours], capture_output=True, text=True, check=True).stdout
    assert [name for name in re.findall(r"NEEDED.*\[(.*)\]", elf) if not name.startswith("ld-")] == ["libc.so.6"]
    assert max(int(minor) for minor in re.findall(r"GLIBC_2\.(\d+)", elf)) <= 28
    assert os.path.getsize(ours) < 80 << 10


def test_folders_that_cannot_hold_the_library_are_no_obstacle(warpgauge, folder):
    awkward = folder / ("a b:" + "c" * 120)
    awkward.mkdir()
    env = {"WARPGAUGE_CACHE_DIR": str(awkward / "cache"), "TMPDIR": str(awkward)}
    assert len(build(warpgauge, "--", "bin/cc1plus", "a.cpp", env=env)["steps"]) == 1
    report = build(warpgauge, "--", "bin/cc1plus", "a.cpp", env={"WARPGAUGE_CACHE_DIR": "/dev/null/cache"})
    assert len(report["steps"]) == 1 and "nothing is kept" in report["warnings"][0]


@pytest.mark.parametrize("variables", ["TMPDIR=m", "TMPDIR=m WARPGAUGE_CACHE_DIR=m/cache"])
def test_noexec_folders(warpgauge, folder, variables):
    (folder / "m").mkdir()
    mounted = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs -o noexec none m && exec "$@"', "sh"]
    if run(warpgauge, [*mounted, "true"]).returncode != 0:
        pytest.skip("needs to mount a file system of its own")
    command = warpgauge.command("build", "--json", "--", "bin/cc1plus", "a.cpp")
    assert len(checked_report(run(warpgauge, [*mounted, "env", *variables.split(), *command]).stdout)["steps"]) == 1


def test_compilers_out_of_reach_are_pointed_out(warpgauge, folder):
    [warning] = build(warpgauge, "--", "env", "-i", "bin/cc1plus", "a.cpp", "work=450", "sleep=600")["warnings"]
    assert warning.startswith("cc1plus runs out of warpgauge's reach")
    shutil.copy(folder / "bin/ld", folder / "bin/bazel")
    assert "Bazel" in build(warpgauge, "--", "bin/bazel")["warnings"][0]


def test_a_server_that_is_not_ours_is_never_held_or_signalled(warpgauge, folder):
    """sccache's server runs compilers with its client's environment."""
    server = "until test -e env; do sleep 0.01; done; . ./env; bin/cc1plus a.cpp note=served"
    client = "export -p > e; mv e env; until test -e journal; do sleep 0.01; done"
    with started(warpgauge, ["sh", "-c", server]):
        report = build(warpgauge, "--", "sh", "-c", client)
    assert report["steps"] == [] and "a server that this build did not start" in report["warnings"][0]


def test_a_terminal_gets_a_panel_and_compilers_still_see_a_terminal(warpgauge, folder):
    ours, theirs = pty.openpty()
    warpgauge.env["TERM"] = "xterm"
    make = make_all(folder, {name: "grow=12 await=go colour" for name in "ab"})
    with started(
        warpgauge, warpgauge.command("build", "--jobs=1", "--", *make), stdout=theirs, stderr=theirs
    ) as process:
        os.close(theirs)
        shown = ""
        while "Build:" not in shown:
            shown += os.read(ours, 1 << 16).decode()
            if re.search(r"1 running, 1 waiting for a core, 0 done.*s +12\.\d MiB +host +[ab].cpp", shown):
                (folder / "go").touch()
        assert process.wait(timeout=60) == 0
    os.close(ours)
    assert shown.count("in colour\r\n") == 2
    # The panel is erased before the build's own output.
    assert "\x1b[J\x1b8in colour" in shown


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ([], "needs a command"),
        (["--memory=16", "--", "true"], "Give it a unit"),
        (["--jobs=0", "--", "true"], "--jobs"),
        (["--perfetto=/dev/null/t.json", "--", "touch", "ran"], "/dev/null"),
        (["--", "no-such-program"], "cannot start no-such-program"),
    ],
)
def test_bad_usage(warpgauge, folder, arguments, complaint):
    assert complaint in warpgauge("build", *arguments, status=2).stderr
    assert not (folder / "ran").exists()


def test_nested_steps_are_counted_once(warpgauge, folder):
    report = build(warpgauge, "--", "bin/ld", "-o", "app", "run=bin/lto1 a.o grow=30 work=200")
    inner, outer = report["steps"]
    assert inner["cpu_ns"] >= 200e6 and outer["cpu_ns"] < inner["cpu_ns"] / 2
    assert inner["peak_bytes"] >= 30 * MIB > outer["peak_bytes"]


def test_the_peak_of_a_build_is_at_least_that_of_each_file(warpgauge, folder):
    report = build(warpgauge, "--", "bin/cc1plus", "a.cpp", "grow=10")
    assert report["peak_bytes"] >= report["files"][0]["peak_bytes"] >= 10 * MIB


def test_a_step_that_renames_itself_is_still_within_reach(warpgauge, folder):
    (folder / "name").write_text("lto1-ltrans")
    report = build(warpgauge, "--", "bin/lto1", "a.o", "read=name", "write=/proc/self/comm", "work=450", "sleep=600")
    assert report["warnings"] == []


def test_max_jobs_allows_for_vllms_division(warpgauge, folder):
    if shutil.which("sccache"):
        pytest.skip("limits stay as they are where sccache is installed")
    command = ["build", "--jobs=2", "--", "sh", "-c", "echo $((MAX_JOBS / NVCC_THREADS)),$CMAKE_BUILD_PARALLEL_LEVEL"]
    assert warpgauge(*command, env={"NVCC_THREADS": "8"}).stdout == "4,4\n"


def test_a_step_is_stopped_before_the_kernel_would_kill_its_whole_group(warpgauge, folder):
    """The group is made up, in a mount namespace of our own, so only the governor can stop the step."""
    script = """mkdir -p m; grep -q ' cgroup2 ' /proc/self/mounts || mount -t cgroup2 none m
        top=$(awk '$3 == "cgroup2" { print $2; exit }' /proc/self/mounts); mount -t tmpfs none "$top"
        echo 83886080 > "$top/memory.max"; echo 1 > "$top/memory.oom.group"; echo 0 > "$top/memory.swap.max"
        exec "$@" """
    mounted = ["unshare", "--mount", "sh", "-ec", script, "sh"]
    if run(warpgauge, [*mounted, "true"]).returncode != 0:
        pytest.skip("needs to mount a file system of its own")
    command = warpgauge.command("build", "--json", "--", "bin/cc1plus", "a.cpp", "grow=78", "sleep=20000")
    report = checked_report(run(warpgauge, [*mounted, *command]).stdout)
    assert report["exit_status"] == 128 + signal.SIGKILL and report["oversized"][0]["killed"]
    assert any("memory.oom.group" in warning for warning in report["warnings"])
