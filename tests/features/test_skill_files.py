"""SKILL.md as people really write it: how it is listed, what `lint` says, and how its header is edited."""

import contextlib
import io
import os
import sqlite3
from codecs import BOM_UTF8

import pytest
import skills_ref
from pypdf import PdfWriter
from pypdf.generic import ContentStream, DecodedStreamObject, DictionaryObject, NameObject

from onemind_daemon.catalog import index, pdf, reader
from onemind_daemon.catalog.catalog import Catalog
from onemind_daemon.catalog.reader import header_in, read_skill
from onemind_daemon.store import search_index, skill_header
from onemind_daemon.store.home import Home
from onemind_daemon.text.encoding import SAVE_AS_UTF8
from tests.support.command import write, write_skill
from tests.support.unbundled import no_bundled_skills  # noqa: F401

PLAIN = "---\nname: x\ndescription: Does it\n---\nBody\n"


def skill_with(lines):
    return f"---\nname: x\n{lines}\n---\nBody\n"


@pytest.fixture
def read(tmp_path):
    return lambda text: read_skill("x/SKILL.md", write(tmp_path / "x/SKILL.md", text))


@pytest.mark.parametrize(
    ("lines", "meant"),
    [
        ("description: Use when: x", "Use when: x"),
        ("description: >-\n  Two\n  lines", "Two lines"),
        ("description: |\n  Two: a\n  # lines", "Two: a # lines"),
        ("description:\n  - First.\n  - Second: more", "First. Second: more"),
        ("description:\n- First.\n- Second.", "First. Second."),
        ("description: [First., Second.]", "First. Second."),
        ("description: Fix bug #12", "Fix bug #12"),
        ("description: #1 tool", "#1 tool"),
        ('description: "Quoted" # a comment', "Quoted"),
        ('description: "Say "hi" twice"', 'Say "hi" twice'),
        ('description: "Deploy" means: push', '"Deploy" means: push'),
        ("description: 'It's fine'", "It's fine"),
        ('description: "In C:\\Users\\me"', "In C:\\Users\\me"),
        ("description: [beta] Does it", "[beta] Does it"),
        ("description: {name} is filled in", "{name} is filled in"),
        ("description: {name}", "{name}"),
        ("description: *Always* use it", "*Always* use it"),
        ("description: `ls` and @you", "`ls` and @you"),
        ("description: !important thing", "!important thing"),
        ("description: !!python/object/apply:os.getcwd []", "!!python/object/apply:os.getcwd []"),
        ("description: One\nand two", "One and two"),
        ("description: One\n  Triggers: two", "One Triggers: two"),
        ("description:\n  Use when: x", "Use when: x"),
        ("description: >\n\tTabbed\n\ttext", "Tabbed text"),
        ("description:No space", "No space"),
        ("Description: Capital", "Capital"),
        ("description：全角", "全角"),
        ("description: Old\ndescription: New", "New"),
        ("description: A --- B", "A --- B"),
        ("license: &a Shared\ndescription: *a", "Shared"),
        ("description: Fine\nmetadata:\n\tbad: [\nother: {", "Fine"),
    ],
)
def test_a_description_is_what_its_author_meant(read, lines, meant):
    skill, body = read(skill_with(lines))
    assert (skill.description, skill.problem, body) == (meant, None, "Body")


@pytest.mark.parametrize(
    "text",
    [
        BOM_UTF8 + PLAIN.encode(),
        PLAIN.replace("\n", "\r\n"),
        PLAIN.replace("\n", "\r"),
        "\n\n" + PLAIN,
        PLAIN.replace("---", "--- "),
        "```yaml\n---\nname: x\ndescription: Does it\n---\n```\nBody\n",
        "```yaml\nname: x\ndescription: Does it\n```\nBody\n",
        "---\n```yaml\nname: x\ndescription: Does it\n```\n---\nBody\n",
        "---\nname: x\ndescription: Does it\n\nBody\n",
        "name: x\ndescription: Does it\n---\nBody\n",
        "---\n  name: x\n  description: Does it\n...\nBody\n",
        '---\n{"name": "x", "description": "Does it"}\n---\nBody\n',
    ],
)
def test_frontmatter_is_found_in_any_wrapping(read, text):
    skill, body = read(text)
    assert (skill.description, body) == ("Does it", "Body")


def test_a_sound_header_ends_at_its_rule_whatever_it_quotes(read):
    skill, body = read('---\n\n \nname: x\ndescription: "Run\n```\nls\n```\nfirst"\ntags: a\n---\n\nBody\n')
    assert (skill.description, skill.tags, body) == ("Run ``` ls ``` first", ("a",), "Body")
    assert read("---\nname: x\n...\nBody\n\n---\nMore\n")[1] == "Body\n\n---\nMore"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-32"])
def test_a_byte_order_mark_names_the_encoding(read, encoding):
    assert read(skill_with("description: Résumé 周报").encode(encoding))[0].description == "Résumé 周报"


@pytest.mark.parametrize(
    ("data", "line"),
    [
        (skill_with("description: 根据本周的工作记录生成周报").encode("gbk"), 3),
        (skill_with("description: Write a café menu").encode("cp1252"), 3),
        (skill_with("description: Fill in forms\0").encode(), 3),
        (PLAIN.encode() + "More\r\n".encode("utf-16-le"), 6),
        (PLAIN.encode("utf-16-le"), 1),
    ],
    ids=["gbk", "cp1252", "nul", "appended by PowerShell", "no mark"],
)
def test_a_skill_that_is_not_text_is_named_with_the_line_and_the_remedy(host, data, line):
    write(host.store / "skills/x/SKILL.md", data)
    (listed,), (violation,) = host.json("skills", "list"), host.json("skills", "lint")["violations"]
    assert (listed["description"], violation["line"]) == ("", line)
    for message in (listed["problem"], violation["message"]):
        assert f"line {line}: " in message and message.endswith(SAVE_AS_UTF8)


@pytest.mark.parametrize(
    ("page", "words"),
    [
        ("<a title='a>b'>Tides</a><!-- c > d --><style>p {}</style>1 < 2, R&D", "Tides 1 < 2, R&D"),
        ("Tides" + "<a " * 500_000, "Tides"),
        ("<div>" * 100_000 + "Tides", "Tides"),
        ("<p>Tides</p><![ ", "Tides"),
        ("Tides<!--" + "周" * 2**20, "Tides"),
    ],
    ids=["markup", "never closed", "deep", "malformed", "long"],
)
def test_a_web_page_gives_its_words_alone(page, words):
    assert header_in("page.html", page.encode()).body == words


def test_values_stay_the_text_that_was_typed():
    header = skill_header.read("---\nname: 2048\nversion: 1.10\ntags: [no, on]\n---\n")
    assert (header.text("name"), header.text("version"), header.items("tags")) == ("2048", "1.10", ["no", "on"])


@pytest.mark.parametrize(
    "lines",
    [
        "tags: a, b",
        "tags: #a #b",
        "tags: [a, b",
        "tags:\n- a\n- b",
        'metadata:\n  tags: "a, b"',
        "metadata:\n  hermes:\n    tags: [a, b]",
        "metadata:\n  note: bad: yaml\n  tags: a，b",
        'metadata: {"tags": ["a", "b"]}',
        "tags: a\nmetadata:\n  hermes:\n    tags: a, b",
    ],
)
def test_tags_are_read_wherever_they_stand(read, lines):
    assert read(skill_with(lines))[0].tags == ("a", "b")


@pytest.mark.parametrize(
    ("lines", "kind"),
    [
        ("installed_from: github:o/r\ndistilled: true\nstatus: reference", "installed"),
        ("metadata:\n  installed_from: github:o/r", "installed"),
        ("distilled: true\nstatus: reference", "distilled"),
        ('metadata:\n  distilled: "true"', "distilled"),
        ("metadata:\n  status: Reference", "reference"),
        ("distilled: false\ninstalled_from: null\nstatus: draft", "root"),
    ],
)
def test_a_skill_has_exactly_one_kind(read, lines, kind):
    assert read(skill_with(lines))[0].category == kind


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 40))
UNREADABLE = {
    "aliases": skill_with(BOMB),
    "nested": skill_with("metadata: " + "[" * 50 + "]" * 50),
    "larger than 64 KB": skill_with("description: " + "x" * 70_000),
    "larger than 2 MB": PLAIN + "x" * 2**21,
    "empty": "",
    "NUL byte": bytes(range(256)) * 9,
}


def test_a_skill_that_cannot_be_read_says_why_and_hides_no_other(host):
    for reason, text in UNREADABLE.items():
        write(host.store / "skills" / reason / "SKILL.md", text)
    secret = write(host.user / "outside/SKILL.md", skill_with("description: private"))
    (host.store / "skills/links").symlink_to(secret.parent)
    write_skill(host.store, "good")
    listed = {each["name"]: each for each in host.json("skills", "list")}
    assert listed.pop("good")["problem"] is None
    assert listed.keys() == {*UNREADABLE, "links"}
    assert [
        reason for reason, each in listed.items() if reason not in str(each["problem"]) or each["description"]
    ] == []
    assert "aliases" in host.run("skills", "list").stdout


def pdf_saying(text, then_steps=0):
    """`then_steps` go on a second page."""
    writer = PdfWriter()
    page, stream = writer.add_blank_page(200, 200), ContentStream(None, writer)
    font = {"/Type": "/Font", "/Subtype": "/Type1", "/BaseFont": "/Helvetica"}
    fonts = {NameObject("/F"): DictionaryObject({NameObject(key): NameObject(value) for key, value in font.items()})}
    page[NameObject("/Resources")] = DictionaryObject({NameObject("/Font"): DictionaryObject(fonts)})
    stream.set_data(f"BT /F 12 Tf 10 100 Td ({text}) Tj ET".encode())
    page.replace_contents(stream)
    if then_steps:
        slow, stream = writer.add_blank_page(200, 200), DecodedStreamObject()
        slow[NameObject("/Resources")] = page["/Resources"]
        stream.set_data(b"BT /F 12 Tf (a) Tj ET " * then_steps)
        slow.replace_contents(stream.flate_encode())
    writer.write(file := io.BytesIO())
    return file.getvalue()


def test_reference_material_is_listed_and_found(host):
    files = {
        "tides.md": "# Tides\nThe moon pulls.",
        "papers/bees.pdf": pdf_saying("Waggle dances"),
        "clip.html": "<title>Caf&eacute;s</title><script>moon()</script><p>Espresso ratios</p>",
        "torn.pdf": b"%PDF-1.4 torn",
        "floor plan.png": b"\x89PNG\0",
        "knots/SKILL.md": skill_with("description: Bowline"),
        "knots/more.md": "Part of that skill",
    }
    for path, data in files.items():
        write(host.store / "skills/resource" / path, data)
    listed = {each["name"]: each for each in host.json("skills", "list", "--category", "resource")}
    assert listed.keys() == {"tides.md", "bees.pdf", "clip.html", "torn.pdf", "floor plan.png", "knots"}
    assert listed["clip.html"]["description"] == "Cafés"
    assert "damaged" in listed["torn.pdf"]["problem"]
    wanted = {"moon": "tides.md", "dance": "bees.pdf", "espresso": "clip.html", "floor": "floor plan.png"}
    for query, name in wanted.items():
        assert [each["name"] for each in host.json("skills", "search", query)] == [name]
    assert host.json("skills", "show", "bees.pdf")["body"].strip() == "Waggle dances"


def test_a_pdf_gives_the_pages_that_were_read_within_its_budget(monkeypatch):
    monkeypatch.setattr(pdf, "BUDGET_S", 0.3)
    assert header_in("slow.pdf", pdf_saying("Waggle dances", then_steps=1_000_000)).body.strip() == "Waggle dances"


def test_extraction_keeps_no_other_search_out_and_leaves_the_rest_for_the_next_call(host, monkeypatch):
    def read_while_another_writes(key, file):
        with contextlib.closing(sqlite3.connect(host.home / search_index.CATALOG, timeout=0)) as other:
            other.execute("BEGIN IMMEDIATE")
        return read_skill(key, file)

    monkeypatch.setattr(reader, "read_skill", read_while_another_writes)
    monkeypatch.setenv("HOME", str(host.user))
    monkeypatch.setattr(index, "_EXTRACTION_S", 0)
    for name in ("one", "two"):
        os.utime(write(host.store / f"skills/resource/{name}.pdf", pdf_saying("Waggle dances")), (1, 1))
    with contextlib.closing(Catalog(Home(host.home))) as catalog:
        assert [len(catalog.search("waggle")) for _ in range(2)] == [1, 2]


def test_lint_gives_file_and_line_wherever_the_validator_objects_or_yaml_misreads(host):
    cases = {
        "colon": ("description: Use when: x", 3),
        "comment": ("description: Fix bug #12", 3),
        "list": ("description:\n  - a", 3),
        "long": (f"description: {'x' * 1025}", 3),
        "dashes": ('description: "a --- b"', 3),
        "field": ("description: d\nversion: 1.10", 4),
        "flow": ("description: d\nmetadata:\n  tags: [a, b]", 4),
        "twice": ("description: d\ndescription: e", 4),
        "twice-inside": ("description: d\nmetadata:\n  tags: a\n  tags: b", 6),
        "Upper": ("description: d", 2),
        "bare": ("license: MIT", 1),
    }
    for name, (lines, _) in cases.items():
        write(host.store / f"skills/{name}/SKILL.md", f"---\nname: {name}\n{lines}\n---\n{name}\n")
    write(host.store / "skills/x/SKILL.md", BOM_UTF8 + PLAIN.encode())
    write(host.store / "skills/lower/skill.md", PLAIN)
    assert skills_ref.validate(write_skill(host.store, "good").parent) == []
    found = {(each["path"], each["line"]) for each in host.json("skills", "lint")["violations"]}
    expected = {(f"skills/{name}/SKILL.md", line) for name, (_, line) in cases.items()}
    assert found == expected | {("skills/x/SKILL.md", 1), ("skills/lower", 1)}
    assert "skills/comment/SKILL.md:3: " in host.run("skills", "lint", expect=1).stdout


def test_lint_estimates_each_agents_prompt(host):
    write(host.store / "skills/x/SKILL.md", skill_with(f"description: {'abc ' * 100}"))
    host.add("ann"), host.add("bob")
    host.run("skills", "enable", "x", "--agent", "ann")
    host.run("skills", "lint")
    costs = {each["agent"]: (each["skills"], each["tokens"]) for each in host.json("skills", "lint")["costs"]}
    assert costs == {"ann": (1, 120), "bob": (0, 0)}


def test_of_a_skill_its_backup_and_its_conflict_copy_one_reaches_agents(host):
    files = [
        write(host.store / "skills" / name / "SKILL.md", PLAIN) for name in ("x", ".x-backup", "x (conflicted copy)")
    ]
    ann = host.add("ann")
    host.run("skills", "enable", "x", "--agent", "ann")
    assert (
        [each["name"] for each in host.json("skills", "list")] == ["x"] == [f.name for f in (ann / "skills").iterdir()]
    )
    named = host.json("skills", "lint")["duplicates"][0]["paths"]
    assert sorted(host.store / path for path in named) == sorted(files)
    assert [file.read_text() for file in files] == [PLAIN] * 3


@pytest.mark.parametrize(
    "lines",
    [
        "description: d",
        "description: |\n  d\n",
        "metadata:\n    a: b\n# note\ndescription: d",
        "metadata:\ndescription: d",
    ],
)
@pytest.mark.parametrize("value", ["a, b", "true", "github:o/r", 'x: "y" #z --- 周报\u2028!', "1.10"])
def test_what_is_written_the_validator_reads_back(tmp_path, lines, value):
    file = write(tmp_path / "x/SKILL.md", skill_header.with_metadata(skill_with(lines).encode(), {"tags": value}))
    assert skills_ref.validate(file.parent) == []
    assert skills_ref.read_properties(file.parent).metadata["tags"] == value


def test_metadata_in_json_is_left_as_it_is():
    lines = 'metadata:\n  {\n    "openclaw": {"emoji": "x"}\n  }'
    assert skill_header.with_metadata(skill_with(lines).encode(), {"k": "v1"}) == skill_with(f"{lines}\nk: v1").encode()


def test_colours_pasted_from_a_terminal_are_passed_over(host):
    line = "\x1b[32mdescription: Fill in forms\x1b[0m"
    write(host.store / "skills/pdf/SKILL.md", f"---\nname: pdf\n{line}\n---\nOpen the file, and fill it in.\n")
    assert host.json("skills", "search", "pdf")[0]["description"] == "Fill in forms"
