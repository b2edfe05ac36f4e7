"""What the manual points to exists: pages, headings, files, commands, flags and suite keys."""

import functools
import re

import pages
import pytest
from help_pages import commands, help_of, options_of
from locations import ROOT

each_page = pytest.mark.parametrize("page", pages.PAGES, ids=lambda page: str(page.relative_to(ROOT)))
# Other programs' flags, where the manual names one without its program.
FOREIGN_FLAGS = {"--array", "--time", "--resource-usage"} | {
    flag
    for script in [*ROOT.glob("bench/**/*.py"), *ROOT.glob("tests/fuzz/*.py"), *ROOT.glob("tools/*.py")]
    for flag in re.findall(r'add_argument\(\s*"(--[\w-]+)', script.read_text())
}
FLAG = re.compile(r"(?<![\w=-])--[A-Za-z][\w-]*")


def anchors_of(page):
    """As GitHub makes them."""
    titles = re.findall(r"^#+ (.*)", pages.prose_of(page), re.M)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def links_of(page):
    targets = re.findall(r"\]\(([^)\s]+)\)", pages.prose_of(page))
    parts = [target.partition("#") for target in targets if "://" not in target]
    return [((page.parent / file).resolve() if file else page, anchor) for file, _, anchor in parts]


def spans_of(page):
    return [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", pages.prose_of(page))]


def code_of(page):
    """Code in sentences, and the lines of blocks that are no program's output."""
    blocks = pages.BLOCK.findall(page.read_text())
    lines = [line for kind, body in blocks for line in body.splitlines() if kind != "console" or line.startswith("$ ")]
    return spans_of(page) + lines + re.findall(r"^    (\S.*)", pages.prose_of(page), re.M)


def flags_of(command):
    others = re.findall(r"\(also\s+(--[\w-]+)", help_of(command))
    return {"--help", *others, *(option.flag for option in options_of(command))}


@functools.cache
def flags_by_command():
    return {command: flags_of(command) for command in commands()}


def faults_in(code):
    """Of `warpgauge stats --top 3`, `stats --top`, or `--top` alone."""
    known = flags_by_command()
    code = re.split(r" -- | # ", code)[0]
    call = re.search(r"(?:^|[\s(/])warpgauge ([a-z].*)", code)
    words = re.split(r" [|>&;]", call[1] if call else code)[0]
    names = [name for name in known if (words + " ").startswith(name + " ")]
    names = names or [name for name in known if name.split()[0] == words or name.endswith(" " + words.split(" ")[0])]
    if call and not names and not words.startswith("xla NAME"):
        return [f"no such command: {code}"]
    if not names and not code.startswith("--"):
        return []
    flags = set().union(*(known[name] for name in names)) if names else FOREIGN_FLAGS.union(*known.values())
    unknown = [flag for flag in FLAG.findall(words) if flag not in flags | {"--version"}]
    return [f"no {flag}: {code}" for flag in unknown if not flag.startswith("--xla_")]


def test_a_wrong_command_or_flag_would_be_found():
    for code in ["warpgauge stat x", "$ warpgauge history add --processes 3", "cost --out", "--no-such-flag"]:
        assert faults_in(code), code
    assert not faults_in("make 2>&1 | warpgauge digest --raw log -- make --jobs")


@each_page
def test_commands_and_flags_exist(page):
    assert [fault for code in code_of(page) for fault in faults_in(code)] == []


@each_page
def test_links_resolve(page):
    for file, anchor in links_of(page):
        assert file.exists(), f"there is no {file}"
        assert not anchor or anchor in anchors_of(file), f"{file.name} has no heading for #{anchor}"


@each_page
def test_named_files_exist(page):
    folders = "bench|cmake|docs|examples|include|packaging|python|schemas|src|tests|tools"
    named = [span for span in spans_of(page) if re.fullmatch(rf"({folders})/[a-z0-9_./-]+", span)]
    assert [name for name in named if not (ROOT / name).exists()] == []


def test_the_readme_leads_to_every_page():
    linked = {file for file, _ in links_of(pages.README)}
    assert [page for page in ROOT.glob("docs/**/*.md") if page not in linked] == []


KERNEL = 'kernel = "k"\nfile = "k.cu"\ngrid = 1\nblock = 1\n'


@pytest.mark.parametrize(
    "section, entry",
    [
        ("Modules", 'file = "m.hlo"\n{} = 1'),
        ("GEMMs", "gemm = {{}}\n{} = 1"),
        ("Python", 'python = "a.py:b"\n{} = 1'),
        ("Commands", 'command = ["true"]\n{} = 1'),
        ("Your own kernels", KERNEL + "{} = 1"),
        ("A kernel's arguments", KERNEL + "arguments = [{{ {} = 1 }}]"),
    ],
)
def test_the_suite_reference_has_every_key_and_no_other(warpgauge, section, entry):
    def documented(title):
        text = (ROOT / "docs/suites.md").read_text().split(f"# {title}\n")[1].split("\n#")[0]
        return {key for cell in re.findall(r"^\| (`.*?) \|", text, re.M) for key in re.findall(r"`(\w+)`", cell)}

    # An unknown key that resembles none is answered with the whole list.
    suite = "[[benchmark]]\n" + entry.format("z" * 20)
    message = warpgauge("run", "--list", "-", input=suite, status=2).stderr
    accepted = set(re.findall(r"\w+", message.split("Choose from:")[1]))
    shared = set() if "arguments" in entry else documented("Keys of every entry")
    assert documented(section) | shared == accepted
