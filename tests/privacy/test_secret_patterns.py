"""What counts as a token in any file, and what is masked in a chat."""

import json

import pytest

from onemind_daemon.store.masking import masked
from onemind_daemon.store.secrets import unmistakable
from tests.support.pasted import filled, leaks, messages

BEGIN, END = (f"-----{word} RSA PRIVATE KEY-----" for word in ("BEGIN", "END"))
KEY = f"{BEGIN}⏎‹b62:64›⏎‹b62:30›+/‹b62:32›⏎‹b62:6›==⏎{END}"


def found_in(text):
    return [text[start:end] for start, end in unmistakable(text)]


@pytest.mark.parametrize(
    "template",
    [
        "ghp_‹b62:36›",
        "github_pat_‹b62:22›_‹b62:59›",
        "glpat-‹b62:20›",
        "sk-‹hex:32›",
        "sk-ant-api03-‹b62:40›_‹b62:52›AA",
        "sk_live_‹b62:24›",
        "AKIA‹b32:16›",
        "AIza‹b62:35›",
        "LTAI‹b62:20›",
        "hf_‹b62:34›",
        "npm_‹b62:36›",
        "xoxb-‹digits:12›-‹digits:13›-‹b62:24›",
        "SG.‹b62:22›.‹b62:43›",
        "M‹b62:25›.‹b62:6›.‹b62:38›",
        "eyJ‹b62:20›.eyJ‹b62:40›.‹b62:43›",
        KEY,
    ],
)
def test_a_token_is_found_whole_wherever_it_stands(template):
    for seed, around in enumerate(
        ["%s", "- the key is %s.\n", "😀 密钥是%s，别说", 'KEY="%s"', '"a\\n%s"', "`%s`"] * 20
    ):
        token = filled(template, seed)
        assert found_in(around % token) == [token]


@pytest.mark.parametrize(
    ("around", "template"),
    [
        ("postgres://app:%s@db.internal/shop", "Tr0ub4dor"),
        ("redis://:%s@10.0.0.4:6379", "a@‹b62:12›"),
        ("https://api.telegram.org/bot8812345670:%s/getMe", "AA‹b62:33›"),
        ("https://hooks.slack.com/services/T04AB12CD/B04AB12CD/%s", "‹b62:24›"),
        ("AccountName=a;AccountKey=%s;", "‹b62:86›=="),
        ("%s\n\nThe rest of the note.", f"{BEGIN}⏎‹b62:64›⏎‹b62:64›"),
        ("%s", f"{BEGIN}⏎Proc-Type: 4,ENCRYPTED⏎DEK-Info: AES-128-CBC,‹hex:32›⏎⏎‹b62:64›⏎{END}"),
        ("key: |\n  %s\nnext: 1", KEY.replace("⏎", "\r⏎  ")),
        ('{"private_key": "%s\\n"}', json.dumps(filled(KEY))[1:-1]),
    ],
)
def test_a_secret_is_found_by_its_place(around, template):
    assert found_in(around % filled(template)) == [filled(template)]


@pytest.mark.parametrize(
    "template",
    [
        "sk-xxxx",
        "sk-" + "x" * 48,
        "sk-your-openai-api-key-goes-right-here-1",
        "sk-learn-pipeline-for-text-classification-v2",
        "task-‹hex:32›",
        "ghp_" + "1234567890abcdef" * 3,
        "AKIA" + "IOSFODNN7EXAMPLE",
        "pk_live_‹b62:24›",
        "npm_config_registry_with_a_very_long_name_indeed",
        "hf_hub_download",
        "eyJ‹b62:20›.eyJzdWIiOiIxMjM0NTY3ODkw‹b62:20›.‹b62:43›",
        "https://user:password@host/db",
        "postgres://postgres:postgres@localhost/db",
        "https://oauth2:{TOKEN}@gitlab.com https://a:${PW1}@b https://a:<pw-123>@b https://a:$PW_1234@b",
        "https://me:Tr0ub4dor@db.example.com",
        "https://example.org:8443/@someone",
        f"{BEGIN}⏎...⏎{END}",
        f"{BEGIN}⏎{'X' * 64}⏎{END}",
        f"{BEGIN}⏎‹b62:64›...⏎{END}",
        f"A key starts with {BEGIN} and then has many lines of base64, after which it ends with {END}.",
        KEY.replace("PRIVATE", "PUBLIC"),
        "commit ‹hex:40›, sha256:‹hex:64›",
    ],
)
def test_an_example_is_no_secret(template):
    assert found_in(filled(template)) == []


def test_spans_are_in_order_and_never_overlap():
    first, second = filled("ghp_‹b62:36›"), filled("AKIA‹b32:16›")
    assert found_in(f"https://me:{first}@github.com \udcff {second}") == [first, second]


@pytest.mark.parametrize("unit", ["eyJ-", "sk-", "://a:", "a", f"{BEGIN} ", "M-", " ", "1", "aB1", "a/"])
def test_a_long_repetitive_text_is_searched_to_its_end(unit):
    """A search that is not linear would take hours here."""
    token = filled("ghp_‹b62:36›")
    assert found_in(f"{unit * (1_000_000 // len(unit))}. {token}")[-1] == token
    assert token not in masked(f"password {unit * (50_000 // len(unit))}. {token}")


@pytest.mark.parametrize(("name", "fewest"), [("1", 90), ("2", 90), ("3", 90), ("4", 80)])
def test_most_ways_of_pasting_a_secret_are_masked(name, fewest):
    file = f"pasted-secrets-{name}.txt"
    assert len(messages(file)) == len(leaks(file, str)) == 100
    assert 100 - len(leaks(file, masked)) >= fewest


def test_ordinary_chat_stays_as_it_is():
    texts = [text for text, _ in messages("ordinary-chat.txt")]
    assert list(map(masked, texts)) == texts


@pytest.mark.parametrize(
    ("said", "shown"),
    [
        ("**Password:** Sup3rS3cret", "**Password:** [masked]"),
        (
            "the password for db.example.com is Hunter2Hunter, thanks",
            "the password for db.example.com is [masked], thanks",
        ),
        ("my password is sunflower and I like it", "my password is [masked] and I like it"),
        ("gmail app password: abcd efgh ijkl mnop", "gmail app password: [masked]"),
        ("enter 4471 to unlock it", "enter [masked] to unlock it"),
        ("门口输入4471#就能进", "门口输入[masked]就能进"),
        ("the PIN that they sent reads 4 4 7 1", "the PIN that they sent reads [masked]"),
        ("the padlock is 447", "the padlock is [masked]"),
        ("unrar x -pteapot a.rar", "unrar x -p[masked] a.rar"),
        ("htpasswd -cb users ann teapot", "htpasswd -cb users ann [masked]"),
        ("ftp.login('ann', 'teapot')", "ftp.login('ann', '[masked]')"),
        ("WIFI:S:Home;P:teapot;;", "WIFI:S:Home;P:[masked];;"),
        ("order 7 on 4111 1111 1111 1111 12 28", "order 7 on [masked] 12 28"),
        ("支付密码是135790别告诉别人", "支付密码是[masked]别告诉别人"),
        (filled(f"Here:⏎{KEY}⏎Does it work?"), "Here:\n[masked]\nDoes it work?"),
    ],
)
def test_the_words_around_a_secret_stay_and_masking_again_changes_nothing(said, shown):
    assert masked(said) == shown == masked(shown)
