"""Runs in an RpmNode. It turns Debian's installed programs into repositories of RPM packages."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

# Whose files a package gets: Debian's package, and what their paths contain. The first takes them.
PAYLOADS = {
    "perf": ("linux-perf", "/bin/"),
    "papi": ("papi-tools", "/bin/"),
    "papi-devel": ("libpapi-dev", "/include/"),
    "papi-libs": ("libpapi7.0", "/libpapi.so"),
    "libpapi": ("libpapi7.0", "/libpapi.so"),
    "numactl": ("numactl", "/bin/"),
    "sysstat": ("sysstat", ""),
    "pcp-pmda-perfevent": ("pcp", "perfevent"),
    "pcp": ("pcp", ""),
    "Lmod": ("lmod", ""),
    "lua-lmod": ("lmod", ""),
}
PROVIDES = {"bash": "/bin/sh", "python36": "python3"}
MOVED = {"/etc/default/pmcd": "/etc/sysconfig/pmcd"}
SCRIPTS = {
    ("pcp", "post"): "systemctl -q enable pmcd pmlogger pmie",
    ("pcp", "preun"): "systemctl -q disable --now pmcd pmlogger pmie",
}
PREPARE = r"""
set -e
cd /lib/systemd/system
systemctl stop 'pm*' 'sysstat*'
find /etc/systemd/system /etc/rc?.d -name 'pm*' -o -name '[SK]??p[mc]*' -o -name '*sysstat*' |
    xargs rm -rf
rm -f /etc/default/sysstat /etc/init.d/sysstat /etc/cron.d/sysstat /usr/bin/sar
sed -i 's,/etc/default,/etc/sysconfig,; s,/etc/init.d,/usr/lib/pcp/lib,' /etc/pcp.conf pm*.service
for folder in /var/log/pcp /var/log/sysstat; do  # one from the image cannot be renamed
    cp -a $folder $folder.new && rm -r $folder && mv $folder.new $folder
done
printf '[main]\ngpgcheck = off\n' >/etc/zypp/zypp.conf
mkdir -p /etc/sysconfig /etc/dnf/vars /var/lib/rpm
echo 8 >/etc/dnf/vars/releasever
echo '%_dbpath /var/lib/rpm' >/root/.rpmmacros  # Debian keeps it in the home folder
rpm --initdb
"""
# SUSE's does nothing inside a job.
NOT_IN_A_JOB = "sed -i '1a [ -z \"$SLURM_NODELIST\" ] || return' /etc/profile.d/lmod.sh"


def sh(text):
    return subprocess.run(text, shell=True, check=True, stdout=subprocess.PIPE, text=True).stdout


def take_files(name, root):
    """Moves the package's files below `root`, and returns their lines for %files."""
    debians, part = PAYLOADS[name]
    moved = {**MOVED, "/usr/bin/sar.sysstat": "/usr/bin/sar"}
    if name == "Lmod":
        moved["/etc/profile.d/lmod.sh"] = "/etc/profile.d/modules.sh"
    if name == "lua-lmod":
        sh(NOT_IN_A_JOB)
    for listed in sh(f"dpkg -L {debians}").splitlines():
        path = os.path.join(os.path.realpath(os.path.dirname(listed)), os.path.basename(listed))
        is_file = os.path.islink(path) or os.path.isfile(path)
        if is_file and part in path and listed.count("/") > 1 and "/share/doc/" not in path:
            target = moved.get(path, path.replace("/etc/init.d", "/usr/lib/pcp/lib"))
            os.makedirs(os.path.dirname(root + target), exist_ok=True)
            shutil.move(path, root + target)
            is_config = target.startswith("/etc/") and not os.path.islink(root + target)
            yield f'{"%config(noreplace) " * is_config}"{target}"'


def build(name, requires, repository):
    root = f"/var/tmp/roots/{name}"
    os.makedirs(root)
    lines = [f"Name: {name}", "Version: 1", "Release: 1", "Summary: A stand-in", "License: none"]
    lines += ["AutoReqProv: no", *(f"Requires: {other}" for other in requires.split())]
    lines += [f"Provides: {PROVIDES[name]}"] if name in PROVIDES else []
    lines += ["%description", "A stand-in"]
    for stage in ("pre", "post", "preun") if name != "bash" else ():
        hook = f"/run/scripts/{name}.{stage}"
        lines += [f"%{stage}", SCRIPTS.get((name, stage), ""), f"[ ! -s {hook} ] || . {hook}"]
    lines += ["%files", *(take_files(name, root) if name in PAYLOADS else [])]
    Path("/var/tmp/spec").write_text("\n".join([*lines, ""]))
    macros = {"_rpmdir": repository, "_binary_payload": "w0.gzdio", "_build_id_links": "none"}
    defined = " ".join(f"--define '{macro} {value}'" for macro, value in macros.items())
    sh(f"rpmbuild --quiet -bb --buildroot {root} {defined} /var/tmp/spec")


def main():
    sh(PREPARE)
    for repository, packages in json.load(sys.stdin).items():
        folder = f"/var/repositories/{repository}"
        for name in sorted(packages, reverse=True):  # the agent's files before the rest of PCP's
            build(name, packages[name], folder)
        sh(f"createrepo_c --quiet {folder}")
    sh("rpm --install /var/repositories/*/*/bash-1*; systemctl daemon-reload")
    sh("systemctl reset-failed")


if __name__ == "__main__":
    main()
