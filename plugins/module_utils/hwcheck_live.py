"""Settings of the running kernel. They are left alone in a container or an image."""

import os
import re
import stat
from typing import Any

from .hwcheck_accounts import group_id, group_name
from .hwcheck_resource import Resource, Switch
from .hwcheck_survey import uninstalled_modules
from .hwcheck_system import Refusal, attempt, read_text

PARANOID = "/proc/sys/kernel/perf_event_paranoid"
OPEN_FOR_A_JOB = "/run/hwcheck-job-access"


def loaded_from_file(module: str) -> bool:
    return os.path.exists(f"/sys/module/{module.replace('-', '_')}/initstate")


def module_loaded(module: str) -> bool:
    name = module.replace("-", "_")
    built_in = read_text(f"/lib/modules/{os.uname().release}/modules.builtin") or ""
    return loaded_from_file(name) or f"/{name}.ko" in built_in.replace("-", "_")


class Live(Resource):
    def reachable(self) -> bool:
        return self.node.target == "node"

    def restorable(self, current: Any, before: Any) -> bool:
        return current is not None  # a CPU or a driver may have gone since


class Value(Live):
    """A file under /proc/sys or /sys."""

    kind = "value"

    def read(self) -> Any:
        try:
            with open(self.name) as file:
                text = file.read().strip()
        except OSError:
            return None  # an offline CPU answers EBUSY
        chosen = re.search(r"\[(\S+)\]", text)
        return chosen.group(1) if chosen else text

    def goal(self, current: Any, original: Any) -> Any:
        if current is None:
            return None
        if self.name == PARANOID and read_text(OPEN_FOR_A_JOB):
            return current  # the job's value must not go on record as the one to put back
        if self.desired["bound"] == "exactly" or original is None:
            return self.desired["value"]
        choose = min if self.desired["bound"] == "at-most" else max
        return str(choose(int(original), int(self.desired["value"])))

    def write(self, state: Any) -> None:
        try:
            with open(self.name, "w") as file:
                file.write(state + "\n")
        except OSError as error:
            raise Refusal(f"The kernel refused {state} for {self.name}: {error.strerror}") from None


class GroupReadable(Live):
    """A sysfs file or a device that a group may read."""

    kind = "readable"

    def read(self) -> Any:
        if not os.path.exists(self.name):
            return None
        status = os.stat(self.name)
        return {"group": group_name(status.st_gid), "mode": f"{stat.S_IMODE(status.st_mode):04o}"}

    def goal(self, current: Any, original: Any) -> Any:
        mode = int(current["mode"], 8) | stat.S_IRGRP
        return {"group": self.desired["group"], "mode": f"{mode:04o}"}

    def write(self, state: Any) -> None:
        os.chown(self.name, -1, group_id(state["group"]))
        os.chmod(self.name, int(state["mode"], 8))

    def describe(self, state: Any) -> str:
        return "{mode} group {group}\n".format(**state)


class KernelModule(Live, Switch):
    """An optional one is for hardware that the node may lack, so it may fail to load."""

    kind = "module"
    words = ("not loaded", "loaded")

    def read(self) -> Any:
        return module_loaded(self.name)

    def goal(self, current: Any, original: Any) -> Any:
        # Only a try tells whether an optional one loads.
        return current if self.desired["optional"] and self.node.check_mode else True

    def write(self, state: Any) -> None:
        blacklist = ["--use-blacklist"] if self.desired["optional"] else []
        status, output = attempt(["modprobe", *blacklist, "--", self.name])
        if status and not self.desired["optional"]:
            raise Refusal(f"The kernel module {self.name} does not load: {output.strip()}")
        if status and uninstalled_modules(os.uname().release, [self.name]):
            self.node.warn(f"The driver {self.name} is in a kernel package that is not installed.")

    def restore(self, state: Any) -> None:
        status, output = attempt(["modprobe", "--remove", "--", self.name])
        if status:
            self.node.warn(f"{self.name} stays loaded until the next boot: {output.strip()}")
