"""A private rspamd and SpamAssassin, with none of the stock rules, which call outside hosts."""

import shutil
import subprocess

from servers import eventually, free_ports, is_listening, open_folder

# Of the stock files it takes only the two that read what `hamwise setup rspamd` prints.
_RSPAMD_CONF = """
lua = "@ROOT@/rules.lua";
options {
  filters = "regexp";
  pidfile = "@ROOT@/rspamd.pid";
  tempdir = "@ROOT@";
  hs_cache_dir = "@ROOT@";
  disable_hyperscan = true;
  dns { nameserver = ["127.0.0.1"]; }
  url_tld = "@ROOT@/suffixes";
}
logging { type = "console"; level = "info"; }
actions { reject = 15; add_header = 6; }
.include "$CONFDIR/modules.d/regexp.conf"
group "statistics" {
  .include "$CONFDIR/scores.d/statistics_group.conf"
  .include(try=true; priority=1; duplicate=merge) "$LOCAL_CONFDIR/local.d/statistics_group.conf"
}
worker "rspamd_proxy" {
  bind_socket = "127.0.0.1:@PORT@";
  count = 1;
  milter = yes;
  upstream "local" { default = yes; self_scan = yes; }
}
"""
# In place of the site's other checks, and of a Bayes that calls everything spam.
_RSPAMD_RULES = """
require "global_functions" ()
rspamd_config:register_symbol { name = "OTHER", score = 2.0, callback = function() return true end }
rspamd_config:register_symbol { name = "BAYES_SPAM", callback = function() return true end }
rspamd_config:register_symbol {
  name = "SHOW", type = "idempotent",
  callback = function(task)
    local score = string.format("%.1f", task:get_metric_score("default")[1])
    task:set_milter_reply { add_headers = { ["X-Rspamd-Score"] = score } }
  end,
}
"""
_SPAMASSASSIN_CF = """
dns_available no
dns_server 127.0.0.1
report_safe 0
add_header spam Flag _YESNOCAPS_
add_header all Status _YESNO_, score=_SCORE_ tests=_TESTS_
header OTHER exists:From
score OTHER 2.0
util_rb_tld example
"""


class Rspamd:
    """A milter on loopback. `local` has the text of each file in local.d."""

    def __init__(self, program, local):
        self.root, [self.port] = open_folder(), free_ports(1)
        config = _RSPAMD_CONF.replace("@ROOT@", str(self.root)).replace("@PORT@", str(self.port))
        files = {"rspamd.conf": config, "rules.lua": _RSPAMD_RULES, "suffixes": "example\n"}
        (self.root / "local.d").mkdir()
        for name, text in (files | {f"local.d/{name}": local[name] for name in local}).items():
            (self.root / name).write_text(text)
        shutil.chown(self.root, "nobody")
        places = (f"--var={name}={self.root}" for name in ("DBDIR", "RUNDIR", "LOCAL_CONFDIR"))
        self._command = [program, "-f", "-c", self.root / "rspamd.conf", *places]

    def __enter__(self):
        with (self.root / "log").open("wb") as log:
            self._process = subprocess.Popen(
                self._command, stdout=log, stderr=log, cwd=self.root, user="nobody"
            )
        eventually(lambda: is_listening(self.port) or self._process.poll() is not None)
        assert self._process.poll() is None, (self.root / "log").read_text()
        return self

    def __exit__(self, *_):
        self._process.terminate()
        self._process.wait()
        shutil.rmtree(self.root)


def spamassassin(program, folder, recipe):
    """The command that stamps a message on standard input, with local tests only."""
    for name in "rules", "site":
        (folder / name).mkdir()
    (folder / "rules" / "10_other.cf").write_text(_SPAMASSASSIN_CF)
    (folder / "site" / "hamwise.cf").write_text(recipe)
    (folder / "site" / "init.pre").write_text("loadplugin Mail::SpamAssassin::Plugin::Check\n")
    places = "-C", folder / "rules", f"--siteconfigpath={folder / 'site'}", "-p", "/dev/null"
    return [program, "-L", "-x", *places]
