import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

from servers import PATIENCE_SECONDS

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")
# It would also draw constants from the modules imported so far, which depends on the earlier tests.
providers._get_local_constants = providers.Constants


@pytest.fixture(autouse=True)
def store(tmp_path, monkeypatch):
    """The default store, so that no test can reach a real one."""
    monkeypatch.setenv("HAMWISE_STORE", str(tmp_path / "store"))
    monkeypatch.setenv("HAMWISE_REPLICAS", str(tmp_path / "replicas"))
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.fail.Keyring")
    monkeypatch.setenv("PGCONNECT_TIMEOUT", str(PATIENCE_SECONDS))
    monkeypatch.delenv("HAMWISE_SETTINGS", raising=False)
    return tmp_path / "store"


@pytest.fixture(scope="session")
def corpora():
    """The folder that docs/corpora.md describes. Without it the test is skipped, or in CI fails."""
    if not (folder := os.environ.get("HAMWISE_CORPORA")):
        missing = pytest.fail if os.environ.get("HAMWISE_REQUIRE_CORPORA") else pytest.skip
        missing("HAMWISE_CORPORA is not set")
    return Path(folder)


@pytest.fixture(scope="session")
def examples():
    return Path(__file__).parent.parent / "examples"


@pytest.fixture(scope="session")
def hamwise():
    """Run the real command. Fails the test unless it exits with `status` (None: any)."""

    def run(*arguments, stdin=b"", status=0, **options):
        done = subprocess.run(
            [sys.executable, "-m", "hamwise", *map(str, arguments)],
            input=stdin.encode() if isinstance(stdin, str) else stdin,
            capture_output=True,
            timeout=120,
            **options,
        )
        done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
        assert "Traceback" not in done.stderr, done.stderr
        assert status in (None, done.returncode), (done.returncode, done.stdout, done.stderr)
        return done

    return run


@pytest.fixture(scope="session")
def needs():
    """The path of a real program. Without it the test is skipped, or in CI fails."""

    def find(program):
        places = os.pathsep.join([os.environ["PATH"], "/usr/sbin", "/sbin"])
        if path := shutil.which(program, path=places):
            return path
        missing = pytest.fail if os.environ.get("HAMWISE_REQUIRE_PROGRAMS") else pytest.skip
        return missing(f"{program} is not installed")

    return find
