"""The one reader of JSON that people edit."""

import math

import pytest

from onemind_daemon.text.lenient_json import Unparsable, is_strict, parse_object


@pytest.mark.parametrize(
    "text",
    [
        '```json\n{"a": ["//x", 16]}\n```\n',
        '// top\n{"a": ["//x", /* and */ 16,],} /* never closed',
        "{a: ['//x', +0x10]}",
        '{"a": ["//x", 16], "a": ["//x", 16]}',
    ],
)
def test_what_people_type_is_read_but_is_not_strict(text):
    assert (parse_object(text), is_strict(text)) == ({"a": ["//x", 16]}, False)
    assert is_strict('[{"a": ["//x", 16]}]')


@pytest.mark.parametrize("foreign", [False, True])
@pytest.mark.parametrize("start", ["", "/* mine */"])
def test_a_key_with_two_values_is_refused_with_the_line_of_the_second(start, foreign):
    with pytest.raises(Unparsable, match="line 3: the key 'a' is given twice"):
        parse_object(start + '{"a": 0, "b": {\n"a": 1,\n"a": 2}}', foreign=foreign)


@pytest.mark.parametrize(
    ("written", "fault", "meaning"),
    [
        ("Infinity", "no number", math.inf),
        ("1e999", "no number", math.inf),
        (r'"\ud83d"', "half a character", "\ud83d"),
        (r'"memory\private"', "backslash", "memoryprivate"),
    ],
    ids=range(4),
)
def test_what_we_would_misread_passes_only_in_another_programs_file(written, fault, meaning):
    text = f'{{"a":\n{written}}}'
    assert parse_object(text, foreign=True) == {"a": meaning}
    with pytest.raises(Unparsable, match=f"line 2: .*{fault}"):
        parse_object(text)


@pytest.mark.parametrize("start", ["", "// mine\n"])
def test_the_depth_limit_is_the_same_with_and_without_comments(start):
    def nested(depth):
        return start + '{"a":' * depth + "1" + "}" * depth

    assert list(parse_object(nested(63))) == ["a"]
    for depth in (64, 5000):
        with pytest.raises(Unparsable, match="nested too deeply"):
            parse_object(nested(depth))
