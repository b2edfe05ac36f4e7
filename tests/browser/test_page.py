"""Every page that we write, in headless Chromium. Screenshots go to $WARPGAUGE_TEST_KEEP, if it is set."""

import functools
import json
import os
import random
import re
import shutil
from pathlib import Path

import pytest
from locations import FIXTURES, ROOT
from synthetic_results import HOSTILE_NAME, detailed_row, eager_row, graph_row, row, timed_row, write_run, write_story
from synthetic_steps import write_waiting_steps
from synthetic_traces import Work, write_kineto

sync_api = pytest.importorskip("playwright.sync_api", reason="needs Playwright")
CHROMIUM = shutil.which("chromium-headless-shell") or shutil.which("google-chrome") or shutil.which("chromium")
pytestmark = [pytest.mark.skipif(not CHROMIUM, reason="needs Chromium"), pytest.mark.xdist_group("browser")]
NO_NETWORK = ["--disable-background-networking", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND"]


@pytest.fixture(scope="module")
def browser():
    with sync_api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=NO_NETWORK)


@pytest.fixture
def problems():
    """Any console message, dialog or further request fails the test."""
    found = []
    yield found
    assert found == []


@pytest.fixture
def open_file(browser, problems):
    pages = []

    def open_page(path, **options):
        page = browser.new_page(viewport={"width": 1280, "height": 640}, offline=True, **options)
        page.on("console", lambda message: problems.append(message.text))
        page.on("pageerror", lambda error: problems.append(error.stack))
        page.on("dialog", lambda dialog: (problems.append("a dialog"), dialog.dismiss()))
        page.on("request", lambda request: request.url == path.as_uri() or problems.append(request.url))
        page.goto(path.as_uri())
        pages.append(page)
        return page

    yield open_page
    for page in pages:
        page.close()


@pytest.fixture
def open_page_of(open_file, warpgauge, tmp_path):
    """Opens what `warpgauge ARGUMENTS --html` writes."""

    def open_page(*arguments, status=0, **options):
        warpgauge(*arguments, "--html", "page.html", status=status)
        return open_file(tmp_path / "page.html", **options)

    return open_page


@pytest.fixture
def open_report(open_page_of):
    return functools.partial(open_page_of, "report")


@pytest.fixture
def story(warpgauge, tmp_path):
    paths = write_story(tmp_path)
    warpgauge("history", "add", *paths)
    return f"{len(paths) - 1}", "--history", "warpgauge-history.db"


def text_of(page, part="main"):
    # A benchmark's details count the NaNs among its outputs.
    markup = page.inner_html(part).replace("elements, 0 NaN,", "")
    assert not any(word in markup for word in ("NaN", "undefined", "Infinity", ">null", "[object"))
    return page.inner_text(part)


def go(page, fragment):
    page.evaluate("f => new Promise(done => { addEventListener('hashchange', done); location.hash = f; })", fragment)
    return text_of(page, "#view")


def keep_screenshot(page, name):
    if keep := os.environ.get("WARPGAUGE_TEST_KEEP"):
        page.screenshot(path=Path(keep) / f"{name}.png", full_page=True)


def points_of(paths):
    """Where each of the paths has its dots."""
    steps = paths.evaluate_all("paths => paths.map(path => path.getAttribute('d'))")
    return [[(float(x), float(y)) for x, y in re.findall(r"M([-\d.]+) ([-\d.]+)h0", each)] for each in steps]


def column(page, index=0, within="#view"):
    rows = page.locator(within).locator("tbody tr:not([hidden])")
    return rows.evaluate_all("(rows, index) => rows.map(row => row.cells[index].textContent)", index)


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_every_view(open_report, story, theme):
    page = open_report(*story, color_scheme=theme)
    expected = {
        "overview": ["gemm", "trusted", "NVIDIA H100"],
        "comparison": ["slower", "Can detect"],
        "trends": ["c024..c025"],
        "benchmark/0": ["registers: 128 → 168", "Samples and clock", "Distribution", "Roofline", "Spill stores"],
        "benchmark/1": ["1 change point"],
        "benchmark/2": ["<img src=x", "950 ns"],
        "benchmark/3": ["<b>line two</b>"],
    }
    for fragment, facts in expected.items():
        text = go(page, fragment)
        assert [fact for fact in facts if fact not in text] == []
        assert page.locator("img").count() == 0
        keep_screenshot(page, f"{fragment.replace('/', '-')}-{theme}")

    def is_dark():
        return page.evaluate("getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0] < 128")

    assert is_dark() == (theme == "dark")
    page.click("#theme")
    assert is_dark() != (theme == "dark")


def test_the_roofline_of_each_instruction(open_report, story):
    page = open_report(*story)
    assert "1.000 PFLOP/s for bf16" in go(page, "benchmark/0")
    rows = page.locator("section:has-text('Roofline of each instruction') tbody tr").all_inner_texts()
    assert [row.split("\t")[:4] for row in rows] == [
        ["layer.1", "60.0 µs", "100 µs", "2"],
        [HOSTILE_NAME.replace("\n", " "), "", "2.00 µs", "1"],
        ["copy", "900 ns", "1"],
    ]
    assert "40.0%\tcompute, bf16\tmodel.py:7" in rows[0] and "unpriced" in rows[1]


def test_keyboard_alone(open_report, story):
    page = open_report(*story)
    for key in "/", "Tab", "Tab", "Enter":
        page.keyboard.press(key)
    assert column(page) == ["attention", "gemm", HOSTILE_NAME, "broken"]
    page.keyboard.press("/")
    page.keyboard.type("gem")
    assert column(page) == ["gemm"]
    while page.evaluate("document.activeElement.textContent") != "gemm":
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    page.wait_for_selector("h2:has-text('gemm')")
    while page.evaluate("document.activeElement.tagName") != "svg":
        page.keyboard.press("Tab")
    page.keyboard.press("End")
    assert page.locator("figcaption").first.inner_text().startswith("Sample 240: ")
    page.keyboard.press("j")
    page.wait_for_selector("h2:has-text('attention')")


def test_kernels_sort_by_value_not_by_text(open_report, story):
    page = open_report(story[0])
    go(page, "benchmark/0")
    kernels = "section:has-text('Kernels in one execution')"
    page.click(f"{kernels} th button:text('Spill stores')")
    assert column(page, within=kernels) == ["copy", "main_fusion", "reduce"]
    page.click(f"{kernels} th button:text('Time')")
    page.click(f"{kernels} th button:text('Time')")
    assert column(page, within=kernels) == ["copy", "reduce", "main_fusion"]


def test_odd_results(open_report, tmp_path):
    rows = [row(f"odd{index}", 1000, 0) for index in range(5)]
    rows[0]["time"].update(samples_ns=[1000])
    rows[1]["time"].update(samples_ns=[1000] * 50, sample_clocks_mhz=[0] * 50, timer_step_ns=32)
    rows[2]["time"].update(samples_ns=[1000] * 99 + [1e12], timer_step_ns=1e-6)
    rows[3].update(cost={"flops": 5, "bytes_accessed": 0}, kernels=[{"name": "", "count": 0, "total_ns": 0}])
    rows[4].update(cost={"flops": 1, "bytes_accessed": 1e12}, time={"median_ns": 1000})
    rows[3]["spills"] = [{"function": "spilled", "messages": 2, "max_store_bytes": 8, "use": {}}, {"function": "f"}]
    page = open_report(write_run(tmp_path / "old", rows[::2]), write_run(tmp_path / "new", rows))
    for index in range(5):
        assert f"odd{index}" in go(page, f"benchmark/{index}")
    assert "spilled" in go(page, "benchmark/3")
    assert "appeared" in go(page, "comparison")
    assert "Overview" in go(page, "benchmark/99")
    assert "0\nbenchmarks" in go(open_report(write_run(tmp_path / "empty", [])), "overview")


def test_a_thousand_benchmarks(open_report, tmp_path):
    generator = random.Random(1)
    page = open_report(
        write_run(tmp_path / "r", [detailed_row(f"b{n}", 1e4 * (n + 1), generator) for n in range(1000)])
    )
    page.click("th button:text('Time')")
    assert set(column(page)[:5]) <= {f"b{n}" for n in range(990, 1000)}
    assert "Roofline" in go(page, "benchmark/999")


def test_without_scripts_the_table_is_still_there(open_report, story):
    assert "attention" in open_report(*story, java_script_enabled=False).inner_text("table")


def test_a_comparison_has_every_change_on_its_axis_and_flags_apart(open_page_of, tmp_path):
    ratios = {"huge": 4, "large": 1.1, "small": 1.02, "same": 1, "better": 0.5, "best": 0.14}
    old = [row(name, 1000) for name in [*ratios, "vague"]]
    new = [row(name, 1000 * ratio) for name, ratio in ratios.items()]
    new.append(row("vague", 1000, 0.3, trust={"verdict": "doubtful", "causes": []}))
    page = open_page_of("compare", write_run(tmp_path / "old", old), write_run(tmp_path / "new", new), status=1)
    go(page, "comparison")
    keep_screenshot(page, "comparison")
    at = {name: x for name, [(x, _)] in zip(column(page), points_of(page.locator("path.estimate")))}
    labels = page.locator("th text").evaluate_all("all => all.map(t => [t.textContent, +t.getAttribute('x')])")
    ticks = {float(label.rstrip("%")): x for label, x in labels}
    assert -88 <= min(ticks) <= -86 and max(ticks) >= 300
    assert [at["same"], at["large"]] == pytest.approx([ticks[0], ticks[10]], abs=0.1)
    assert ticks[min(ticks)] <= at["best"] and at["huge"] <= ticks[max(ticks)]
    # No dot hides another, and each is 8 pixels wide.
    assert all(at[more] - at[less] > 8 for more, less in zip(ratios, list(ratios)[1:]))
    assert page.inner_text("tr:has-text('vague') td:last-child") == "doubtful, too noisy"


def test_a_modules_changes_take_the_place_of_its_kernels(open_page_of):
    sides = [ROOT / f"examples/recordings/encoder/{name}.json.gz" for name in ["encoder", "barrier"]]
    page = open_page_of("compare", *sides, status=1)
    go(page, "comparison")
    page.click("#view a:has-text('step')")
    page.wait_for_selector("text=1 structural change")
    keep_screenshot(page, "module")
    assert re.search(r"3x\ssplit\s+reduce .*\+275 .s\s+program", text_of(page), re.S)


def step_trace(path, name):
    """Sixty launches of 100 us, and forty of 120 us."""
    return write_kineto(path, [Work(name, 200_000 * i, 100_000 if i < 60 else 120_000) for i in range(100)])


def test_a_trace_draws_each_launch(open_page_of, tmp_path):
    page = open_page_of("stats", step_trace(tmp_path / "trace", HOSTILE_NAME))
    assert "at launch 61" in text_of(page)
    assert page.get_attribute(".card h3", "title") == HOSTILE_NAME and page.locator("img").count() == 0
    keep_screenshot(page, "trace-step")
    [dots] = points_of(page.locator("path.dots"))
    xs, ys = zip(*dots)
    assert list(xs) == sorted(set(xs)) and ys == (max(ys),) * 60 + (min(ys),) * 40 and min(ys) < max(ys)
    assert page.inner_text("figcaption") == "100 launches from 100.0 us to 120.0 us."
    page.press("figure svg", "End")
    assert page.inner_text("figcaption") == "Launch 100: 120.00 µs"


def test_a_model_opens_with_its_step(open_page_of, tmp_path):
    page = open_page_of("stats", write_waiting_steps(tmp_path / "slow", name=HOSTILE_NAME))
    keep_screenshot(page, "trace-model")
    assert text_of(page).startswith("A step takes 4.0") and page.locator("img").count() == 0
    assert page.locator("h2").all_inner_texts()[:2] == ["Findings", "Ops, by time lost"]
    assert page.inner_text(".finding h3").startswith("1. input_wait") and HOSTILE_NAME.splitlines()[0] in text_of(page)

    def share_of(part):
        return (
            page.locator(f".budget .part-{part}").bounding_box()["width"]
            / page.locator(".budget").bounding_box()["width"]
        )

    assert [share_of("idle_input"), share_of("products")] == pytest.approx([0.75, 0.1], abs=0.01)
    is_busy = "(path, shares) => shares.map(share => path.isPointInFill({x: 200 * share, y: 50}))"
    assert page.eval_on_selector(".strip path", is_busy, [0.1, 0.7, 0.8, 0.95]) == [False, False, True, True]

    page = open_page_of("stats", tmp_path / "slow", write_waiting_steps(tmp_path / "fast", wait=1000))
    first, second = (bar.bounding_box()["width"] for bar in page.locator("#change .budget").all())
    assert second / first == pytest.approx(0.5, abs=0.01)


def test_a_long_trace_with_its_clock(open_page_of, warpgauge):
    trace = FIXTURES / "traces/h200-imitation.xplane.pb.gz"
    spread = warpgauge.json("stats", trace)["kernels"][0]["spread"]
    page = open_page_of("stats", trace)
    assert "power cap" in text_of(page)
    keep_screenshot(page, "trace-clock")
    times, clocks = points_of(page.locator(".card").first.locator("path.dots"))
    assert [x for x, _ in times] == [x for x, _ in clocks] and len(times) == len(spread["series_ns"])
    page.locator("figure svg").nth(1).press("End")
    readout = page.locator("figcaption").nth(1).inner_text()
    assert readout.startswith("Near launch 799: ") and f"at {spread['series_clock_mhz'][-1]:,.0f} MHz" in readout
    slowest = min(spread["series_clock_mhz"])
    assert f"at {slowest:.0f} to " in open_page_of("stats", trace, java_script_enabled=False).inner_text("main")


def test_two_traces_and_an_empty_one(open_page_of, tmp_path):
    page = open_page_of("stats", step_trace(tmp_path / "a", "gemm"), step_trace(tmp_path / "b", "gemm"), "--compare")
    assert "Kernels in both traces" in text_of(page)
    assert list(map(len, points_of(page.locator("path.dots")))) == [100, 100]
    assert "no GPU work" in text_of(open_page_of("stats", write_kineto(tmp_path / "empty", [])))


def test_the_page_of_a_real_run(open_file, warpgauge, tmp_path):
    warpgauge("run", ROOT / "examples/sgd_update.hlo", "--device=cpu", "--iterations=7", "--out", "out")
    [result] = json.loads((tmp_path / "out/results.json").read_text())["benchmarks"]
    page = open_file(tmp_path / "out/report.html")
    assert "sgd_update" in go(page, "benchmark/0")
    assert len(points_of(page.locator("path.dots"))[0]) == len(result["time"]["samples_ns"]) > 0


def test_a_fault_in_a_page_is_noticed(open_file, problems, tmp_path):
    (tmp_path / "bad.html").write_text("<script>console.error('logged'); missing();</script>")
    open_file(tmp_path / "bad.html").title()
    assert problems.pop(0) == "logged" and "missing is not defined" in problems.pop()


def test_work_that_waits_for_the_host_is_shown_by_its_loop(open_report, warpgauge, tmp_path):
    copy = timed_row("copy", 18e3, "kernel", write_back_ns=7e3) | {"cost": {"flops": 0, "bytes_accessed": 64e6}}
    nights = [row("mlp", 179e3), *(graph_row(ns=181.7e3 + wobble) for wobble in (0, 40, -30, 10))]
    nights += [eager_row(loop_ns=loop) for loop in (830e3, 809e3, 822e3, 817e3)]
    cleaner = timed_row("copy", 18e3, "kernel", write_back_ns=5e3)
    runs = [[one, cleaner if n == 4 else copy] for n, one in enumerate(nights)]
    warpgauge("history", "add", *(write_run(tmp_path / f"{n}.json", rows, n) for n, rows in enumerate(runs)))
    page = open_report("4.json", "8.json", "--history", "warpgauge-history.db")
    expected = {
        "overview": ["loop +344%", "817 µs", "7.00 µs", "2.560 TB/s", "add it to Time"],
        "comparison": ["loop", "+344%", "busy -1.49%", "busy+write-back"],
        "trends": ["817.0 µs", "loop +34", "c004..c005"],
        "benchmark/0": ["The host takes 817 us to launch 179 us", "a call in a loop", "8 runs on", "9 runs on"],
        "benchmark/1": ["write-back, counted in rates", "2.560 TB/s"],
    }
    for fragment, facts in expected.items():
        text = go(page, fragment)
        assert [fact for fact in facts if fact not in text] == []
        keep_screenshot(page, f"loop-{fragment.replace('/', '-')}")


def test_a_sweep_has_a_line_for_each_variant_with_the_baseline_and_the_roof(open_report, warpgauge, tmp_path):
    def swept(variant, slowness, n, dtype):
        point = f"n={n},dtype={dtype}"
        made = row(f"s/{variant}/{point}", slowness * (n + 2000), cost={"flops": 0, "bytes_accessed": 1000 * n})
        made["workload"] = {"kind": "callback", "parameters": {"variant": variant, "n": str(n), "dtype": dtype}}
        made["roof"] = {"bound": "memory", "share": n / 2 / made["time"]["median_ns"]}
        return {**made, "rank": {"group": f"s/{point}", "baseline": f"s/plain/{point}"}}

    variants = {"plain": 2, HOSTILE_NAME: 1}
    rows = [swept(*variant, 4**power, dtype) for dtype in "ab" for power in range(4, 9) for variant in variants.items()]
    warpgauge("merge", write_run(tmp_path / "sweep.json", rows), "--out", "ranked")
    page = open_report("ranked")
    assert "2.00x" in page.inner_text("tbody tr:nth-child(2)")
    page.click("nav >> text=Sweeps")
    chart = page.locator(".card", has_text="s against n")
    assert chart.locator(".legend span").all_text_contents() == ["plain (baseline)", HOSTILE_NAME, "roof"]
    chart.get_by_label("The other axes").select_option("dtype=b")
    chart.locator("figure > svg").press("End")
    assert "n=65536,dtype=b, 970.4 GB/s, 2.00x" in chart.locator("figcaption").inner_text()
    page.screenshot(path=Path(os.environ.get("WARPGAUGE_TEST_KEEP", tmp_path)) / "sweeps.png", full_page=True)


def test_an_explained_kernel_shows_its_finding_units_and_lines(open_report, tmp_path):
    finding = {"kind": "spill", "recoverable_ns": 400, "detail": "64 bytes", "advice": "mend it", "source": "k.cu:7"}
    line = {"source": "k.cu:7", "share": 0.75, "stall": "memory", "kinds": ["spill"], "text": HOSTILE_NAME}
    kernel = {"name": "k", "total_ns": 1000, "findings": [finding], "units": [{"name": "l1", "share": 0.5}]}
    write_run(tmp_path / "run.json", [row("k", 1000, explanation={"kernels": [kernel | {"lines": [line]}]})])
    page = open_report("run.json")
    text = go(page, "benchmark/0")
    assert "spill: an estimated 400 ns to win" in text and "mend it" in text and "<img src=x" in text
    assert page.get_by_label("l1").get_attribute("value") == "0.5" and page.locator("img").count() == 0
