"""Other users of the machine, for a test that runs as root. They are numbers, and need no accounts."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import onemind_daemon

_PLACES = "import sysconfig; print(sysconfig.get_path('stdlib'), sysconfig.get_path('purelib'), sep='\\n')"


def _publish(source, target, *left_out):
    def link(file, copy):
        try:
            os.link(os.path.realpath(file), copy)
        except OSError:
            shutil.copy2(file, copy)

    shutil.copytree(source, target, ignore=shutil.ignore_patterns(*left_out), copy_function=link, symlinks=True)
    return target


def python_for_anyone(python, folder):
    """Root's Python may lie where no other user can read it. The copy needs `folder`/lib in LD_LIBRARY_PATH."""
    standard, packages = map(Path, subprocess.check_output([python, "-c", _PLACES], text=True).splitlines())
    own = _publish(standard, folder / "lib" / standard.name, "test", "*-packages", "config-*", "idlelib")
    for library in standard.parent.glob("libpython*.so*"):
        shutil.copy2(library, folder / "lib")
    if not all(parent.stat().st_mode & 0o001 for parent in packages.parents):
        packages = _publish(packages, folder / "packages", "mypy*", "onnxruntime*", "onemind_daemon")
    code = _publish(Path(onemind_daemon.__file__).parent, folder / "code/onemind_daemon").parent
    (own / "site-packages").mkdir()
    (own / "site-packages/anyone.pth").write_text(f"{code}\n{packages}\n")
    (folder / "bin").mkdir()
    return Path(shutil.copy2(os.path.realpath(python), folder / "bin/python"))


def as_user(user, *groups):
    """The words to put before a command."""
    change = f"os.setgroups({list(groups)}); os.setgid({user}); os.setuid({user})"
    return [sys.executable, "-c", f"import os, sys; {change}; os.execvp(sys.argv[1], sys.argv[1:])"]


def hand_over(folder, user):
    for path in (folder, *folder.rglob("*")):
        os.chown(path, user, user, follow_symlinks=False)
