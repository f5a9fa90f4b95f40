"""A build hook that compiles the way from a message to its score with mypyc, given a C compiler.

The source is installed too, and is all that runs where there is none. An editable install is never
compiled, since the compiled modules would hide every edit. HAMWISE_COMPILE=0 turns compiling off,
and HAMWISE_COMPILE=1 makes its failure an error.
"""

import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

COMPILED = (
    *("mail/*.py", "mail/html/*.py", "evidence/*.py"),
    *("model/doubt.py", "model/padding.py", "model/scoring.py"),
)
# These take whatever a caller passes, and compiled code refuses what its annotations do not name.
LEFT_OUT = "__init__.py", "reader.py", "email_objects.py"
BUILD = """
import os, sys
from mypyc.build import mypycify
from setuptools import setup

alone = "--config-file= --no-site-packages --ignore-missing-imports --follow-imports=skip".split()
modules = mypycify(
    alone + sys.argv[1:], opt_level="1", debug_level="0", group_name="hamwise.compiled"
)
command = f"-q build_ext --inplace -j {os.cpu_count() or 1}".split()
setup(packages=[], ext_modules=modules, script_args=command)
# pipx sets PYTHONSAFEPATH, which leaves the working directory off the path.
sys.path.insert(0, os.getcwd())
import hamwise.compiled__mypyc
"""


class CompileHook(BuildHookInterface):
    _scratch = None

    def dependencies(self):
        # mypyc generates different code in each release, so this is the one that is tested.
        return ["mypy~=2.5.0", "setuptools"] if _is_wanted() else []

    def initialize(self, version, build_data):
        if version == "editable" or not _is_wanted():
            return
        self._scratch = tempfile.TemporaryDirectory()
        package = Path(self._scratch.name, "hamwise")
        shutil.copytree(Path(self.root, "src", "hamwise"), package)
        if failure := _compile(package):
            if os.environ.get("HAMWISE_COMPILE") == "1":
                raise RuntimeError(failure)
            self.app.display_warning(f"hamwise is installed without compiling it:\n{failure}")
            return
        for built in package.rglob(f"*{EXTENSION_SUFFIXES[0]}"):
            build_data["force_include"][str(built)] = built.relative_to(package.parent).as_posix()
        build_data.update(pure_python=False, infer_tag=True)

    def finalize(self, version, build_data, artifact_path):
        if self._scratch:
            self._scratch.cleanup()


def _is_wanted():
    if choice := os.environ.get("HAMWISE_COMPILE"):
        return choice != "0"
    # Only Linux is tested. On macOS, `cc` may be a stub that asks to install the real one.
    compiler = (os.environ.get("CC") or sysconfig.get_config_var("CC") or "cc").split()[0]
    has_headers = Path(sysconfig.get_path("include"), "Python.h").exists()
    return sys.platform == "linux" and has_headers and bool(shutil.which(compiler))


def _compile(package):
    """What went wrong, if anything."""
    paths = [path for pattern in COMPILED for path in sorted(package.glob(pattern))]
    sources = [str(path.relative_to(package.parent)) for path in paths if path.name not in LEFT_OUT]
    command = [sys.executable, "-c", BUILD, *sources]
    done = subprocess.run(command, cwd=package.parent, capture_output=True, text=True)
    return f"{done.stdout}{done.stderr}status {done.returncode}"[-4000:] if done.returncode else ""
