"""Groups and their members."""

import grp
from typing import Any

from .hwcheck_resource import Switch
from .hwcheck_system import run


def members(group: str) -> "list[str] | None":
    try:
        return grp.getgrnam(group).gr_mem
    except KeyError:
        return None


class Group(Switch):
    kind = "group"

    def read(self) -> Any:
        return members(self.name) is not None

    def write(self, state: Any) -> None:
        gid = ["--gid", str(self.wish["gid"])] if self.wish.get("gid") else []
        run(["groupadd", "--system", *gid, "--", self.name])

    def restore(self, state: Any) -> None:
        others = members(self.name)
        if others:
            self.node.warn(f"The group {self.name} stays, for its members {', '.join(others)}.")
        else:
            run(["groupdel", "--", self.name])


class Member(Switch):
    """Named GROUP:USER."""

    kind = "member"
    words = ("no member", "member")

    def read(self) -> Any:
        group, user = self.name.split(":")
        return user in (members(group) or [])

    def write(self, state: Any) -> None:
        group, user = self.name.split(":")
        run(["gpasswd", "-a" if state else "-d", user, group])
