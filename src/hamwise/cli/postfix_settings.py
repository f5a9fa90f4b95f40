"""The lines of main.cf that add hamwise to the installed Postfix and keep what it has."""

import os
import re
import shutil
import subprocess

from hamwise.stamp import OWN_HEADERS, VERDICT_HEADERS

# Postfix parts a list at commas and spaces, except within braces.
_ENTRY = re.compile(r"(?:[^\s,{}]|\{(?:[^{}]|\{[^{}]*\})*\})+")
_INLINE_TABLES_FROM = (3, 7)
_RESULTS = "Authentication-Results"


def postfix_settings(
    milter: str | tuple[str, int], authserv_id: str | None, *, beside: bool
) -> list[str]:
    names = OWN_HEADERS if beside else VERDICT_HEADERS
    return [*_header_removal(names, authserv_id), *_milters(_endpoint(milter), is_first=beside)]


def _endpoint(place: str | tuple[str, int]) -> str:
    if isinstance(place, str):
        # Postfix may be confined to its queue folder, and takes a relative path from there.
        queue = _postconf("queue_directory", "/var/spool/postfix")
        return f"unix:{place.removeprefix(f'{queue}/')}"
    host, port = place
    return f"inet:[{host}]:{port}" if ":" in host else f"inet:{host}:{port}"


def _milters(endpoint: str, *, is_first: bool) -> list[str]:
    in_use = _entries("smtpd_milters")
    others = [milter for milter in in_use if endpoint not in re.split(r"[\s,{}]", milter)]
    ours = f"{{ {endpoint}, default_action=accept }}"
    return [
        *_kept_apart("non_smtpd_milters", "smtpd_milters", others),
        _line("smtpd_milters", [ours, *others] if is_first else [*others, ours]),
    ]


def _header_removal(names: tuple[str, ...], authserv_id: str | None) -> list[str]:
    version = tuple(map(int, re.findall(r"\d+", _postconf("mail_version"))))
    if version and version < _INLINE_TABLES_FROM:
        dropped = [*_entries("message_drop_headers"), *names]
        dropped += [_RESULTS] if authserv_id else []
        return [_line("message_drop_headers", [*dict.fromkeys(map(str.lower, dropped))])]
    rules = [f"/^({'|'.join(names)}):/ IGNORE"]
    if authserv_id:
        # RFC 8601 §5. One stays only if it plainly names another server.
        rules += (
            f"/^{_RESULTS}:[[:space:]]*{authserv_id.replace('.', '[.]')}/ IGNORE",
            f"/^{_RESULTS}:[[:space:]]*[a-z0-9][a-z0-9_.-]*[[:space:];]/ DUNNO",
            f"/^{_RESULTS}:/ IGNORE",
        )
    ours = f"regexp:{{ {', '.join(f'{{ {rule} }}' for rule in rules)} }}"
    others = [table for table in _entries("header_checks") if "^(X-Hamwise" not in table]
    return [
        _line("header_checks", [ours, *others]),
        # These would else change attached messages.
        *_kept_apart("mime_header_checks", "header_checks", others, "$header_checks"),
        *_kept_apart("nested_header_checks", "header_checks", others, "$header_checks"),
    ]


def _kept_apart(follower: str, leader: str, others: list[str], default: str = "") -> list[str]:
    """If one setting is made from another, a line that keeps our entry out of it."""
    references = f"${leader}", f"${{{leader}}}", f"$({leader})"
    entries = _entries(follower, default)
    kept = [one for entry in entries for one in (others if entry in references else [entry])]
    return [] if kept == entries else [_line(follower, kept)]


def _line(name: str, entries: list[str]) -> str:
    return f"{name} = {', '.join(entries)}".rstrip()


def _entries(name: str, default: str = "") -> list[str]:
    return _ENTRY.findall(_postconf(name, default))


def _postconf(name: str, default: str = "") -> str:
    """A setting of the installed Postfix; `default` if there is none."""
    places = os.pathsep.join([*os.get_exec_path(), "/usr/sbin"])
    if not (postconf := shutil.which("postconf", path=places)):
        return default
    done = subprocess.run([postconf, "-h", name], capture_output=True, text=True)
    return default if done.returncode else done.stdout.strip()
