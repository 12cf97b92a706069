"""Plays the role on a guest that boots from its own disk. This machine is the build host."""

from tests.roles.kernel.playing import play

SNAPSHOT = """find /boot /etc/inittab /etc/systemd /etc/hwcheck* /var/lib/hwcheck* \
    /sys/firmware/efi/efivars/LoaderEntry[DO]* 2>/dev/null \
    -type f ! -name random-seed -exec md5sum {} + -o -print | sort; ls /lib/modules"""


class Lab:
    def __init__(self, guest, folder, wanted):
        self.guest = guest
        self.folder = folder
        self.stock = guest.run("uname -r")
        self.before = guest.run(SNAPSHOT)
        self.wanted = {
            "hwcheck_kernel_build_host": "builder",
            "hwcheck_kernel_build_dir": folder / "build",
            "hwcheck_kernel_reboot_ok": True,
            **wanted,
        }

    def play(self, playbook="kernel", **variables):
        hosts = {
            "guest": self.guest.variables,
            "builder": {"ansible_connection": "local", "ansible_become": False},
        }
        variables = {**self.wanted, **variables}
        arguments = variables.get("hwcheck_kernel_arguments", [])
        # The console must show where a trial stopped.
        variables["hwcheck_kernel_arguments"] = ["loglevel=7", *arguments]
        return play(f"playbooks/{playbook}.yml", hosts, self.folder, "--limit=guest", **variables)

    def console(self):
        return self.guest.console.read_text("latin-1")

    def is_rejected(self, reason, **variables):
        release = self.guest.run("uname -r")
        result = self.play(**variables)
        assert not result.ok and result.says(reason), result
        assert result.says(f"The node runs {release}. No further node"), result
        assert self.guest.run("uname -r") == release
        assert self.guest.run("ls /etc | grep hwcheck || true") == ""
        return result
