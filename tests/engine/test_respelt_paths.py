"""A template that machines with Windows paths and with POSIX paths share, and programs that spell paths anew."""

import json
import tomllib

import pytest
import yaml

from onemind_daemon.adapters.base import LastGiven
from onemind_daemon.sync.layout.views import Rendered
from tests.engine.test_shares import declare, in_store, share
from tests.support.world import read

WINDOWS = {"PROJECTS": "D:\\工作\\new", "HOME": "C:\\Users\\Zoë", "AGENT": "小明", "KEY": "abc+def/ghi1"}
POSIX = {"PROJECTS": "/srv/工作", "HOME": "/home/zoë", "AGENT": "ann"}
TEMPLATE = '{\n  "root": "{PROJECTS}/文档/src",\n  "n": 1\n}\n'
SPELLINGS = [
    r"D:\\\u5de5\u4F5C\\new/\u6587\u6863/src",
    r"D:\\工作\\new\\文档\\src",
    r"D:/工作/new/文档/src",
    r"D:\/工作\/new\/文档\/src",
    r"D:\工作\new\文档\src",
    r"d:\\工作\\new/文档/src",
]


def rendered(template, values, suffix):
    return Rendered(values, suffix).to_local(template.encode(), None, LastGiven(None)).decode()


def flowing_back(template, local, values=WINDOWS, suffix=".json"):
    view = Rendered(values, suffix)
    last = LastGiven(template.encode(), view.key)
    assert not view.withholds(local.encode(), last)
    return view.to_shared(local.encode(), last).decode()


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_respelt_path_changes_nothing(spelling):
    assert flowing_back(TEMPLATE, TEMPLATE.replace("{PROJECTS}/文档/src", spelling)) == TEMPLATE


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_respelt_path_is_its_placeholder_in_an_edited_line_and_in_a_new_one(spelling):
    edited = spelling.replace("src", "bin")
    shared = flowing_back(TEMPLATE, f'{{"root": "{edited}", "n": 1,\n"more": "{spelling}"}}\n')
    assert json.loads(shared) == {"root": "{PROJECTS}/文档/bin", "n": 1, "more": "{PROJECTS}/文档/src"}


@pytest.mark.parametrize("values", [WINDOWS, POSIX, {"PROJECTS": "\\\\nas\\😀", "HOME": "C:\\it's", "AGENT": "é"}])
@pytest.mark.parametrize(
    ("suffix", "load", "dump"),
    [
        (".json", json.loads, json.dumps),
        (".json", json.loads, lambda data: json.dumps(data, indent=1).replace("/", "\\/")),
        (".yaml", yaml.safe_load, yaml.safe_dump),
    ],
)
def test_a_program_that_writes_the_file_anew_keeps_every_placeholder(values, suffix, load, dump):
    data = {"a": "{PROJECTS}/src", "b": "{HOME}/{AGENT}/notes", "c": "我是{AGENT}的"}
    template = json.dumps(data, ensure_ascii=False, indent=2)
    assert load(flowing_back(template, dump(load(rendered(template, values, suffix))), values, suffix)) == data


@pytest.mark.parametrize(
    ("suffix", "local", "shared"),
    [
        (".json", r'"C:\\Users\\Zoë\\OneDrive - R & D\\Ann' + r"'s\\" + '"', '"{HOME}/OneDrive - R & D/Ann\'s/"'),
        (".json", r'"C:\\Users\\Zoë\\bin\\grep.exe a\\d"', r'"{HOME}/bin/grep.exe a\\d"'),
        (".json", r'"C:\\Users\\Zoë\\grep -e a\\d \\w"', r'"{HOME}/grep -e a\\d \\w"'),
        (".json", r'"say \"C:\\Users\\Zoë\\x\"\ndone"', r'"say \"{HOME}/x\"\ndone"'),
        (".json", r'"C:/Users/Zoë\nnext"', r'"{HOME}\nnext"'),
        (".yaml", r"a: [C:\Users\Zoë\x64\new, b\c] # d\e", r"a: [{HOME}/x64/new, b\c] # d\e"),
        (".toml", r"a = 'C:\Users\Zoë\.config\tool'", "a = '{HOME}/.config/tool'"),
        (".ini", r"a=C:\Users\Zoë\a;D:\工作\new\b", r"a={HOME}/a;{PROJECTS}/b"),
        (".bat", r"del C:\Users\Zoë\old.txt", r"del {HOME}\old.txt"),
    ],
)
def test_separators_after_a_windows_folder_become_slashes_and_other_backslashes_stay(suffix, local, shared):
    first = "{PROJECTS}\n"
    assert flowing_back(first, rendered(first, WINDOWS, suffix) + local, suffix=suffix) == first + shared


def test_an_edit_on_windows_leaves_a_pattern_beside_it_alone():
    template = r'{"match": "{PROJECTS}/app\\.log", "n": 1}'
    local = rendered(template, WINDOWS, ".json").replace("1}", "2}")
    assert flowing_back(template, local) == template.replace("1}", "2}")


@pytest.mark.parametrize("value", [r"abc\u002Bdef\/ghi1", r"D:\\\u5de5\u4f5c\\new\u7684", r"\/home\/zo\u00eb2"])
def test_a_respelt_key_or_another_folder_stays(value):
    view = Rendered(WINDOWS, ".json")
    local = rendered(TEMPLATE, WINDOWS, ".json").replace('  "n"', f'  "new": "{value}",\n  "n"').encode()
    assert view.to_shared(local, LastGiven(TEMPLATE.encode(), view.key)) == TEMPLATE.encode()


def test_an_address_is_no_network_folder():
    local = '["\\\\\\\\nas\\\\notes",\n"https://nas/notes/a"]'
    assert flowing_back('["{NAS}"]', local, {"NAS": "\\\\nas\\notes"}) == '["{NAS}",\n"https://nas/notes/a"]'


@pytest.mark.parametrize(
    ("suffix", "load", "template"),
    [
        (".json", json.loads, r'{"a": "{PROJECTS}\\my src\\{AGENT}\\new"}'),
        (".toml", tomllib.loads, r'a = "{PROJECTS}\\my src\\{AGENT}\\new"'),
        (".toml", tomllib.loads, r"a = '{PROJECTS}\my src\{AGENT}\new'"),
        (".yaml", yaml.safe_load, r"a: {PROJECTS}\my src\{AGENT}\new"),
        (".yaml", yaml.safe_load, r'a: "{PROJECTS}\\my src\\{AGENT}\\new"'),
    ],
)
@pytest.mark.parametrize("folder", ["/srv/work", "/srv/it's, mine"])
def test_a_template_that_was_written_for_windows_serves_everywhere(suffix, load, template, folder):
    values = POSIX | {"PROJECTS": folder}
    assert load(local := rendered(template, values, suffix)) == {"a": f"{folder}/my src/ann/new"}
    assert flowing_back(template, local, values, suffix) == template
    assert load(rendered(template, WINDOWS, suffix)) == {"a": "D:\\工作\\new\\my src\\小明\\new"}


@pytest.mark.parametrize(
    ("suffix", "template"),
    [
        (".json", r'["{HOME}\n", "\"{HOME}\"", "{HOME}/app\\.log", "{AGENT}\\x"]'),
        (".yaml", "a: |\n  ls {HOME}/my\\ files\n  printf '{HOME}\\n'\n"),
        (".sh", r"echo {HOME}\x"),
    ],
)
def test_backslashes_that_part_no_folders_are_rendered_as_they_are(suffix, template):
    assert rendered(template, POSIX, suffix) == template.replace("{HOME}", "/home/zoë").replace("{AGENT}", "ann")


@pytest.mark.parametrize("value", ["C:\\new\\table", "C:\\Users\\O'Neil", 'say "it\'s"', "'''", "a # b"])
def test_values_are_escaped_for_their_place_in_toml(value):
    template = "\n".join(
        [
            "# it's {V}",
            "basic = \"it's {V}\" # it's",
            "literal = ['', '{V} \"\\d\"']",
            'long = """\n\'{V}\' """',
            "long_literal = '''\n\\d '\n{V} '''",
        ]
    )
    assert tomllib.loads(rendered(template, {"V": value}, ".toml")) == {
        "basic": f"it's {value}",
        "literal": ["", f'{value} "\\d"'],
        "long": f"'{value}' ",
        "long_literal": f"\\d '\n{value} ",
    }


def test_the_file_keeps_its_own_spelling_while_edits_travel_both_ways(world):
    desk = world.machine("desk")
    file, source = desk.add("ann") / "tools.json", desk.store / "config/tools.json"
    desk.save(source, TEMPLATE)
    declare(desk, PROJECTS="D:\\工作")
    share(desk, "{WORKSPACE}/tools.json")
    desk.save(file, respelt := TEMPLATE.replace("{PROJECTS}", "d:/工作"))
    desk.sync()
    assert (read(source), read(file), desk.problems()) == (TEMPLATE, respelt, [])

    desk.swap(source, '"n": 1', '"n": 2')
    desk.sync()
    assert read(file) == respelt.replace("1", "2")

    desk.save(file, json.dumps({"root": "D:\\工作\\lib", "n": 2}, indent=2) + "\n")
    desk.sync()
    assert json.loads(read(source)) == {"root": "{PROJECTS}/lib", "n": 2}
    assert (json.loads(read(file))["root"], desk.problems()) == ("D:\\工作\\lib", [])
    assert not in_store(desk, "5de5")

    desk.swap(source, "/lib", "/app")
    desk.sync()
    assert json.loads(read(file))["root"] == "D:\\工作/app"
