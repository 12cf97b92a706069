"""An undo record of schema 1, which every later release must undo. Add to it; change nothing."""

from pathlib import Path

KEPT_RECORD = Path(__file__).with_name("record-1.json")

# What the record describes. Plain files stand in for the kernel's, and a script for modprobe.
STAGE = r"""
set -e
mkdir -p /srv/old /var/lib/hwcheck/undo "/lib/modules/$(uname -r)"
cd /srv/old
groupadd --system measure
gpasswd -a daemon measure
echo kernel/stand_in.ko >"/lib/modules/$(uname -r)/modules.builtin"
printf '#!/bin/sh\necho "$*" >/srv/old/modprobe\n' >/usr/local/sbin/modprobe
chmod +x /usr/local/sbin/modprobe
echo 2 >paranoid
install -m 0440 -g measure /dev/null energy
mkdir made work project venv
chmod 1777 work
echo ours >file
echo theirs >"/var/lib/hwcheck/undo/$(echo theirs | sha256sum | cut -c-64)"
ln -s x made/link
ln -s ours relinked
echo A=1 | tee conf >environment
printf 'b%.0s' $(seq 64) >venv/.hwcheck-build
touch venv/python agent
printf '[Service]\nExecStart=/bin/sleep 999\n[Install]\nWantedBy=multi-user.target\n' \
    >/etc/systemd/system/old.service
systemctl enable --now old.service
mkdir -p /tmp/old/DEBIAN
printf 'Package: old-tool\nVersion: 1\nArchitecture: all\nMaintainer: m\nDescription: d\n' \
    >/tmp/old/DEBIAN/control
dpkg-deb --build /tmp/old
dpkg --install /tmp/old.deb
"""
UNSTAGE = "rm -r /srv/old /lib/modules /usr/local/sbin/modprobe /etc/systemd/system/old.service"


def shapes(record):
    """Each kind of entry, with the keys that it has."""
    entries = [entry for entries in record["changes"].values() for entry in entries]
    return {(entry["kind"], frozenset(entry)) for entry in entries}
