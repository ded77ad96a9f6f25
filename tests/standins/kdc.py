"""Debian's real MIT Kerberos server on loopback. All of its state lies in one folder."""

import os
import secrets
import shutil
import subprocess
import time

import pytest

from tests.standins.sshd import free_port

REALM = "WINLAB.TEST"
_PATH = f"{os.environ['PATH']}:/usr/sbin"


class Kdc:
    """`with Kdc(folder) as kdc:` knows the user ci and the host localhost. Its clients need `kdc.env`."""

    def __init__(self, folder):
        if not shutil.which("kadmin.local", path=_PATH):
            pytest.skip("needs Debian's krb5-kdc, krb5-admin-server and krb5-user")
        self.folder, self.port = folder, free_port()
        self.user, self.password = f"ci@{REALM}", f"pä-{secrets.token_hex(8)}"
        self.env = {
            "KRB5_CONFIG": str(self.config(self.port)),
            "KRB5_KDC_PROFILE": str(folder / "kdc.conf"),
            "KRB5_KTNAME": str(folder / "keytab"),
            "KRB5CCNAME": f"FILE:{folder}/tickets",
            "KRB5RCACHEDIR": str(folder),
        }
        (folder / "kdc.conf").write_text(
            f"[realms]\n{REALM} = {{\n database_name = {folder}/db\n key_stash_file = {folder}/stash\n"
            f" kdc_listen = 127.0.0.1:{self.port}\n kdc_tcp_listen = 127.0.0.1:{self.port}\n}}\n"
            f"[logging]\ndefault = FILE:{folder}/log\n"
        )
        self._run("kdb5_util", "create", "-s", "-W", "-P", secrets.token_hex(8))
        self.admin(
            "addprinc", "+requires_preauth", "-pw", self.password, self.user
        )  # as Active Directory does
        self.admin("addprinc", "-randkey", "host/localhost")
        self.admin("ktadd", "-k", folder / "keytab", "host/localhost")
        self._process = subprocess.Popen(["krb5kdc", "-n"], env={"PATH": _PATH, **self.env})
        while not ((folder / "log").exists() and "commencing operation" in (folder / "log").read_text()):
            assert self._process.poll() is None
            time.sleep(0.02)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()

    def config(self, port):
        """A krb5.conf that looks nothing up in DNS."""
        (file := self.folder / f"krb5-{port}.conf").write_text(
            f"[libdefaults]\ndefault_realm = {REALM}\ndns_lookup_kdc = false\ndns_lookup_realm = false\n"
            'dns_canonicalize_hostname = false\nrdns = false\nqualify_shortname = ""\n'
            f"udp_preference_limit = 1\n[realms]\n{REALM} = {{\n kdc = 127.0.0.1:{port}\n}}\n"
        )
        return file

    def admin(self, *words):
        self._run("kadmin.local", *words)

    def kinit(self, *flags):
        self._run("kinit", *flags, self.user, input=self.password.encode())

    def _run(self, *command, **options):
        subprocess.run(command, env={"PATH": _PATH, **self.env}, check=True, capture_output=True, **options)
