"""forget --ignored."""

from onemind_daemon.cli.output import confirm, counted, print_json, say
from onemind_daemon.cli.session import synced_engine
from onemind_daemon.history.forget import forget_ignored, ignored_files
from onemind_daemon.store.home import Home
from onemind_daemon.store.rescue import RESCUED
from onemind_daemon.sync import session


def erase_ignored(yes: bool, dry_run: bool, as_json: bool) -> None:
    with session.dry_run(Home.find()) as engine:
        engine.sync()
        paths = ignored_files(engine)
    if not as_json:
        plan = [f"Erase {path} from the store and from history" for path in paths]
        say(*plan or ["History has no ignored file."], *["", "Nothing was changed: it is a dry run."] * dry_run)
    if paths and not dry_run:
        confirm(yes)
        with synced_engine() as engine:
            paths = forget_ignored(engine, paths)
        if not as_json:
            say(f"Erased {counted(len(paths), 'file')}. Agents keep theirs. {RESCUED}")
            say("Each other machine erases its part when it next runs. Your sync provider may keep old versions.")
    if as_json:
        print_json({"dry_run": dry_run, "paths": paths})
