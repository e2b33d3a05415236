"""The manual against itself and against the command line."""

import re
import runpy
import shlex
from collections import Counter
from pathlib import Path
from urllib.parse import unquote

import pytest
import typer

from ocrfleet.cli.main import app

ROOT = Path(__file__).parents[2]
READMES = [ROOT / "README.md", ROOT / "README.zh-CN.md"]
DOCS = sorted((ROOT / "docs").glob("*.md"))
CLI = typer.main.get_command(app)
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
# At the start of a line, or after a prompt, a pipe, `&&` or `$(`, with or without its folder.
INVOCATION = re.compile(r"(?:^|\$ |\| |&& |\$\()(?:\S*/)?ocrfleet (.*)", re.MULTILINE)

every_page = pytest.mark.parametrize("page", [*READMES, *DOCS, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)


def prose(page):
    return FENCE.sub("", page.read_text("utf-8"))


def anchors(page):
    """As GitHub makes them: no punctuation, and a number after a heading that repeats."""
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    slugs = Counter(re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings)
    return {f"{slug}-{number}" if number else slug for slug, count in slugs.items() for number in range(count)}


def links(page):
    """Each relative link, as a file and an anchor."""
    for target in re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`]*`", "", prose(page))):
        if "://" not in target:
            path, _, anchor = unquote(target).partition("#")
            yield (page.parent / path).resolve() if path else page, anchor


def broken_links(page):
    return [
        f"{file.name}#{anchor}".rstrip("#")
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]


def commands(group=CLI):
    for name, command in group.commands.items():
        yield from (f"{name} {each}" for each in commands(command)) if hasattr(command, "commands") else [name]


def invocations(page):
    """The words after `ocrfleet` in each shell block, up to a comment or the next piece of shell syntax."""
    for language, block in FENCE.findall(page.read_text("utf-8")):
        lines = block.replace("\\\n", " ").splitlines()
        typed = [line for line in lines if language in ("sh", "") or (language == "console" and "$ " in line)]
        rest = "\n".join(typed)
        while match := INVOCATION.search(rest):
            lexer = shlex.shlex(match[1], posix=True, punctuation_chars=True)
            lexer.whitespace_split = True
            words = list(lexer)
            yield next((words[:at] for at, word in enumerate(words) if word in ("|", "&&", ";", ">", ")")), words)
            rest = rest[match.start(1) :]


def unknown_words(words):
    command, words = CLI, list(words)
    while hasattr(command, "commands") and words and not words[0].startswith("-"):
        name = words.pop(0)
        if name not in command.commands:
            return [name]
        command = command.commands[name]
    known = {"--help", *(name for each in command.params for name in (*each.opts, *each.secondary_opts))}
    ours = words[: words.index("--")] if "--" in words else words
    return [word for word in ours if re.match(r"-.", word) and word.partition("=")[0] not in known]


@every_page
def test_links_and_anchors_resolve(page):
    assert broken_links(page) == []


@every_page
def test_examples_use_only_commands_and_options_that_exist(page):
    assert {shlex.join(words): wrong for words in invocations(page) if (wrong := unknown_words(words))} == {}


def test_every_command_is_in_the_reference():
    rows = "".join(re.findall(r"^\|([^|]*)\|", prose(ROOT / "docs/commands.md").partition("\n## ")[0], re.MULTILINE))
    assert {"deploy", "key add"} <= set(commands())
    assert [name for name in commands() if f"`{name}`" not in rows] == []


def test_the_reference_tables_are_what_the_code_gives():
    filled = runpy.run_path(str(ROOT / "scripts/reference.py"))["filled"]
    assert [page.name for page in DOCS if filled(page.read_text("utf-8")) != page.read_text("utf-8")] == []


def test_the_manual_stays_short():
    assert sum(len(page.read_text("utf-8").split()) for page in DOCS) <= 16_000


@pytest.mark.parametrize("readme", READMES, ids=lambda page: page.name)
def test_a_readme_leads_to_every_page_and_to_the_other(readme):
    assert {*DOCS, *READMES} - {readme} - {file for file, _ in links(readme)} == set()


@pytest.mark.parametrize("name", ["README", "docs/first-deploy"])
def test_a_translation_gives_the_same_commands(name):
    english, chinese = (sorted(invocations(ROOT / f"{name}{ending}")) for ending in (".md", ".zh-CN.md"))
    assert english and chinese == english


@pytest.mark.parametrize("readme", READMES, ids=lambda page: page.name)
def test_a_readme_shows_the_steps_of_deploy_py(readme):
    def steps(file):
        return re.findall(r"^\w+\.\w+\(\)", file.read_text("utf-8"), re.MULTILINE)

    assert steps(readme) == steps(ROOT / "deploy.py")


def test_the_checks_notice_mistakes(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# A `b`, c\n[fine](#a-b-c) [in code](#comment) [gone](gone.md) `[text](none.md)`\n"
        "```sh\n# comment\nocrfleet plan --check && bin/ocrfleet deploy --check  # --none\n"
        "X=$(ocrfleet lab up --atlas=1 --npu 1)\nocrfleet exec -y -- ls -l | wc -l\n```\n"
        "```console\noffline$ ocrfleet key forget\nocrfleet is installed\n```\n"
    )
    assert broken_links(page) == ["page.md#comment", "gone.md"]
    assert [unknown_words(words) for words in invocations(page)] == [[], ["--check"], ["--npu"], [], ["forget"]]
