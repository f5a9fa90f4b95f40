"""Which store is meant. It imports next to nothing, since the quickest commands need it."""

import os
import sys


def locate(store: "str | os.PathLike[str] | None") -> tuple[str, str]:
    """The store's name, which is safe to show, and the folder of its files on this machine."""
    given = address_of(store)
    if ":/" in given or "=" in given:
        from hamwise.store.database_url import parse

        if url := parse(given):
            return url.shown, _local_folder(url.folder_name)
    folder = _absolute(given) if given else _data_folder()
    if os.path.isfile(folder):
        from xxhash import xxh3_64_hexdigest

        return folder, _local_folder(f"model-{xxh3_64_hexdigest(os.fsencode(folder))}")
    return folder, folder


def _local_folder(name: str) -> str:
    """For a database or a model file, which has no place for such files as the daemon's token."""
    parent = os.environ.get("HAMWISE_REPLICAS") or f"{_data_folder()}-replicas"
    return os.path.join(_absolute(parent), name)


def address_of(store: "str | os.PathLike[str] | None") -> str:
    """The store as it was given, with any password. Empty for the default one."""
    return os.fspath(store or os.environ.get("HAMWISE_STORE", ""))


def settings_path(folder: "str | os.PathLike[str]") -> str | None:
    """The settings file that was named, else the one in the store's folder if there is one."""
    if named := os.environ.get("HAMWISE_SETTINGS"):
        return os.path.expanduser(named)
    path = os.path.join(folder, "settings.toml")
    return path if os.path.lexists(path) else None


def _absolute(path: str) -> str:
    return os.path.abspath(os.path.expanduser(path))


def _data_folder() -> str:
    # On mail hosts, importing platformdirs would double the time of `hamwise filter`.
    if sys.platform == "linux":
        home = os.path.join(os.environ.get("HOME", ""), ".local", "share")
        if os.path.isabs(base := os.environ.get("XDG_DATA_HOME") or home):
            return os.path.join(base, "hamwise")
    from platformdirs import user_data_dir

    return user_data_dir("hamwise", appauthor=False)
