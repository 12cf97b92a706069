"""What the roles kernel and perfctr leave on a node in format 1. Add to it; change nothing.

Every later release must undo it, and must name the same inputs by the same key: with another, a
site's nodes would fail verification, and rebuild and reboot.
"""

import pytest

from tests.lab.old_node import FILES, MENU, RELEASE, old_node
from tests.roles.kernel.playing import play

pytestmark = [pytest.mark.rig, pytest.mark.slow]

INPUTS = {
    "hwcheck_kernel_enabled": True,
    "hwcheck_kernel_source": "/gone/linux.tar",
    "hwcheck_kernel_source_sha256": "a" * 64,
    "hwcheck_kernel_options": {"EXTRA": True},
    "hwcheck_kernel_make_arguments": ["CC=gcc"],
    "hwcheck_kernel_arguments": ["nosmt"],
}
PERFCTR_INPUTS = {
    "hwcheck_perfctr_enabled": True,
    "hwcheck_perfctr_source_sha256": "b" * 64,
    "hwcheck_perfctr_users": ["nobody"],
}
PERFCTR_FILES = {
    "var/lib/hwcheck-perfctr/format": "1\n",
    "var/lib/hwcheck-perfctr/stamp": "c" * 64 + "\n",
    "var/lib/hwcheck-perfctr/device": "\n",
    "var/lib/hwcheck-perfctr/record": "folder /opt/kept\nfile /opt/kept/perfex\n"
    "file /opt/replaced\ngroup kept\nmember daemon:kept\n",
    "var/lib/hwcheck-perfctr/saved/opt/replaced": "theirs\n",
    "opt/kept/perfex": "ours\n",
    "opt/replaced": "ours\n",
}


def write(node, files):
    for name, text in files.items():
        (node / name).parent.mkdir(parents=True, exist_ok=True)
        (node / name).write_text(text)


def accept_kernel(node, key, token):
    release, arguments = f"2.6.9-hwcheck.{key}", "ro root=LABEL=/ quiet nosmt"
    block = (
        f"### BEGIN hwcheck\ndefault 0\nfallback 1\ntitle Linux {release}\n\troot (hd0,0)\n"
        f"kernel /hwcheck-vmlinuz-{release} {arguments}\n### END hwcheck\n"
    )
    menu = MENU.replace("default=", "#hwcheck# default=").replace("title", f"{block}title", 1)
    files = {
        "var/lib/hwcheck-kernel/format": "1\n",
        f"var/lib/hwcheck-kernel/kernels/{key}": f"{release}\n",
        f"var/lib/hwcheck-kernel/kernels/{key}.done": "",
        "var/lib/hwcheck-kernel/default": f"{token}\n{release}\n{arguments}\n",
        "var/lib/hwcheck-kernel/stock.config": "CONFIG_MODULES=y\n",
        "var/lib/hwcheck-kernel/stock.arguments": "ro root=LABEL=/ quiet\n",
        "var/lib/hwcheck-kernel/panic": "0\n",
        f"boot/hwcheck-vmlinuz-{release}": "",
        f"lib/modules/{release}/modules.dep": "",
        "boot/grub/grub.conf": menu,
        "etc/sysconfig/kernel": "#hwcheck# " + FILES["etc/sysconfig/kernel"],
        "usr/local/bin/uname": "#!/bin/sh\necho x86_64\n",
    }
    write(node, files)
    (node / "usr/local/bin/uname").chmod(0o755)
    node.run("shutdown")


def test_the_first_releases_nodes_are_verified_and_undone(tmp_path):
    (tmp_path / "site.patch").write_text("a patch\n")
    inputs = {**INPUTS, "hwcheck_kernel_patches": [tmp_path / "site.patch"]}
    with old_node(tmp_path) as plain, old_node(tmp_path) as perfctr:
        accept_kernel(plain, "306baf4fa481", "d92e6a2d")
        accept_kernel(perfctr, "94e8fb1aa5f9", "207a49df")
        write(perfctr, PERFCTR_FILES)
        perfctr.run("groupadd --users daemon kept")
        hosts = {"plain": plain.variables, "perfctr": {**perfctr.variables, **PERFCTR_INPUTS}}

        verified = play("playbooks/verify_kernel.yml", hosts, tmp_path, **inputs)
        assert verified.ok and verified.ran("See whether the node runs"), verified
        # This node has no driver, which is asked only of the right kernel.
        counted = play("playbooks/verify_perfctr.yml", hosts, tmp_path, **inputs)
        assert counted.says("perfctr-no-driver"), counted

        for playbook in ("playbooks/undo_perfctr.yml", "playbooks/undo_kernel.yml"):
            undone = play(playbook, hosts, tmp_path, hwcheck_kernel_reboot_ok=True)
            assert undone.ok, undone
        for node in (plain, perfctr):
            assert node.release == RELEASE
            for name in ("boot/grub/grub.conf", "etc/sysconfig/kernel"):
                assert (node / name).read_text() == FILES[name]
            for folder in ("boot", "lib/modules", "var/lib"):
                assert not list((node / folder).glob("*hwcheck*"))
        assert (perfctr / "opt/replaced").read_text() == "theirs\n"
        assert not (perfctr / "opt/kept").exists()
        assert "\nkept:" not in (perfctr / "etc/group").read_text()
