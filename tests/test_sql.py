"""SQLite understands each statement in the source. .ci/run tries this on the oldest one that OneMind supports."""

import ast
import contextlib
import importlib
import re
import sqlite3

from onemind_daemon.bridge import stream
from onemind_daemon.catalog import index
from onemind_daemon.recall import index as recall_index
from onemind_daemon.store import database
from tests.test_structure import MODULES

STATEMENT = re.compile(r"\s*(SELECT|INSERT|UPDATE|DELETE|REPLACE|WITH|ALTER|CREATE|DROP) [^;]*")
SCHEMAS = [database._FACTS + "".join(database.STATE), stream.SCHEMA, index._SCHEMA, recall_index._SCHEMA]


def texts_in(node, constants):
    """A part that is worked out as the program runs becomes the name `x`."""
    if isinstance(node, ast.JoinedStr):
        parts = (
            part.value if isinstance(part, ast.Constant) else constants.get(ast.unparse(part.value), "x")
            for part in node.values
        )
        yield "".join(map(str, parts))
    elif isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node.value.replace("{}", "x")
    else:
        for child in ast.iter_child_nodes(node):
            yield from texts_in(child, constants)


def objection(connection, statement):
    try:
        connection.execute(f"EXPLAIN {statement}")
    except sqlite3.ProgrammingError:
        pass  # it was compiled, and only lacks its parameters
    except sqlite3.OperationalError as error:
        if not re.match("no such (table|column)|table .* (has|already)", str(error)):
            return str(error)
    return ""


def test_each_statement_compiles():
    statements = []
    for name, source in MODULES.items():
        if re.search("SELECT |INSERT |UPDATE |DELETE ", source):
            module = importlib.import_module(f"onemind_daemon.{name.removesuffix('.py').replace('/', '.')}")
            statements += filter(STATEMENT.fullmatch, texts_in(ast.parse(source), vars(module)))
    assert len(statements) > 100
    for schema in SCHEMAS:
        with contextlib.closing(sqlite3.connect(":memory:")) as connection:
            connection.executescript(schema)
            assert {each: said for each in statements if (said := objection(connection, each))} == {}


def test_a_new_database_waits_for_another_process_that_is_making_it(tmp_path, monkeypatch):
    with contextlib.closing(sqlite3.connect(tmp_path / "index.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        monkeypatch.setattr(database.time, "sleep", lambda _: other.rollback())
        with contextlib.closing(index.Index(tmp_path / "index.db").sql) as ours:
            assert ours.execute("PRAGMA journal_mode").fetchone() == ("wal",)
        assert not other.in_transaction
