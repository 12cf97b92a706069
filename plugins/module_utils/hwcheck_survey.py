"""What the roles need to know of a node."""

import contextlib
import glob
import grp
import os
import re
import shlex
import sysconfig
from typing import Any, Iterator, Sequence

from .hwcheck_system import read_text

SYSCTL_FOLDERS = ("/etc", "/run", "/usr/local/lib", "/usr/lib", "/lib")
LIMIT_FOR_ALL = r"\s*\*\s+(soft|hard|-)\s+(\w+)\s+(-1|[0-9]{1,20}|unlimited|infinity)\b"
PARANOID_LINE = (
    r"\s*(?:-|sysctl[./])?kernel[./]perf_event_paranoid\s*=\s*(-?[0-9]{1,20})\s*(?:#.*)?"
)
FIRST_PID_NAMESPACE = "pid:[4026531836]"  # a constant of the kernel's


def target() -> str:
    """Returns node, container or image. Marker files would mislead: booted images keep them."""
    try:
        if not os.path.samefile("/", "/proc/1/root"):
            return "image"
        return "node" if os.readlink("/proc/self/ns/pid") == FIRST_PID_NAMESPACE else "container"
    except PermissionError:
        return "container"
    except FileNotFoundError:
        return "image"


def architecture(kind: str) -> str:
    if kind == "node":
        return os.uname().machine
    triplet = str(sysconfig.get_config_var("HOST_GNU_TYPE"))
    return triplet.split("-")[0].replace("powerpc", "ppc")


def kernels(kind: str) -> "list[str]":
    """The running kernel, or those that a container or an image has installed."""
    if kind == "node":
        return [os.uname().release]
    return sorted(path.split("/")[3] for path in glob.glob("/lib/modules/*/kernel"))


def uninstalled_modules(kernel: str, modules: Sequence[str], root: str = "") -> "list[str]":
    """Returns those that were built with this kernel, and whose files are not installed."""

    def names_in(index: str) -> "set[str]":
        lines = (read_text(f"{root}/lib/modules/{kernel}/{index}") or "").splitlines()
        return {os.path.basename(line.partition(".ko")[0]).replace("-", "_") for line in lines}

    lacking = names_in("modules.order") - names_in("modules.dep") if modules else set()
    return [name for name in modules if name.replace("-", "_") in lacking]


def one_numa_node_per_socket(root: str = "") -> bool:
    """Whether as many NUMA nodes have CPUs as there are sockets."""
    top = f"{root}/sys/devices/system"
    sockets = set(map(read_text, glob.glob(f"{top}/cpu/cpu*/topology/physical_package_id")))
    cpu_lists = map(read_text, glob.glob(f"{top}/node/node*/cpulist"))
    return sum(1 for cpus in cpu_lists if cpus and cpus.strip()) == len(sockets)


def parse_os_release(text: str) -> "dict[str, str]":
    fields = {}
    for key, value in re.findall(r"^([A-Z_]+)=(.*)$", text.lstrip("\ufeff"), re.MULTILINE):
        try:
            fields[key] = " ".join(shlex.split(value))
        except ValueError:
            continue
    return fields


def system() -> "dict[str, Any]":
    fields = parse_os_release(
        read_text("/etc/os-release") or read_text("/usr/lib/os-release") or ""
    )
    return {
        "name": fields.get("PRETTY_NAME") or fields.get("ID") or "a system with no os-release",
        "ids": [fields.get("ID", ""), *fields.get("ID_LIKE", "").split()],
        "version": fields.get("VERSION_ID", ""),
    }


def _lines(paths: Sequence[str]) -> "Iterator[tuple[str, str]]":
    for path in paths:
        if "hwcheck" not in os.path.basename(path) and os.path.isfile(path):
            yield from ((path, line) for line in (read_text(path) or "").splitlines())


def site_paranoid(root: str = "", running: bool = True) -> "dict[str, Any] | None":
    """The perf_event_paranoid that the site's own files set at boot, and the file that does."""
    by_name: dict[str, str] = {}
    for folder in SYSCTL_FOLDERS:
        if running or folder != "/run":
            for path in glob.glob(f"{root}{folder}/sysctl.d/*.conf"):
                by_name.setdefault(os.path.basename(path), path)
    paths = [by_name[name] for name in sorted(by_name)]
    if glob.glob(f"{root}/etc/systemd/system/*.wants/tuned.service"):
        chosen = (f"{root}/etc/tuned/{name}_profile" for name in ("active", "post_loaded"))
        profiles = _tuned_profiles(root, " ".join(line for _, line in _lines(list(chosen))), set())
        # After its own, tuned applies those of /etc again.
        paths += [*profiles, *(path for path in paths if path.startswith(f"{root}/etc/"))]
    arguments = (read_text(f"{root}/proc/cmdline") or "").split() if running else []
    found = None
    for path, line in [*((f"{root}/proc/cmdline", word) for word in arguments), *_lines(paths)]:
        match = re.fullmatch(PARANOID_LINE, line)
        if match:
            found = {"value": int(match.group(1)), "file": path[len(root) :]}
    return found


def _tuned_profiles(root: str, names: str, seen: "set[str]") -> Iterator[str]:
    """Yields the files of the site's own profiles, each after those that it includes."""
    for name in re.findall(r"\w[\w.+-]*", names):
        for folder in ("/etc/tuned", "/etc/tuned/profiles"):
            path = f"{root}{folder}/{name}/tuned.conf"
            if path not in seen and os.path.isfile(path):
                seen.add(path)
                included = re.findall(r"(?m)^\s*include\s*=(.*)", read_text(path) or "")
                yield from _tuned_profiles(root, " ".join(included), seen)
                yield path


def tuned(root: str = "") -> "dict[str, Any]":
    """Where tuned looks for a site's profiles, and which it loads besides ours."""
    top = f"{root}/etc/tuned"
    settings, last = read_text(f"{top}/tuned-main.conf"), read_text(f"{top}/post_loaded_profile")
    named = re.findall(r"^profile_dirs\s*=.*?([^\s,;]+)\s*$", settings or "", re.MULTILINE)
    # tuned 2.23 moved them, but not on RHEL 9.
    moved = os.path.isdir(f"{root}/usr/lib/tuned/profiles")
    active = (read_text(f"{top}/active_profile") or "").split()
    installed = settings is not None and os.path.isdir(f"{root}/usr/lib/tuned")
    return {
        "installed": installed,
        "profiles": named[-1] if named else "/etc/tuned/profiles" if moved else "/etc/tuned",
        "may_post_load": installed and last is not None and last.strip() in ("", "hwcheck"),
        "active": [name for name in active if installed and name != "hwcheck"],
        "automatic": (read_text(f"{top}/profile_mode") or "").strip() == "auto",
    }


def directory_gids(groups: Sequence[str], root: str = "") -> "dict[str, int]":
    """The numbers of those groups that exist and are not in /etc/group, such as LDAP's."""
    local = re.findall(r"(?m)^([^:\n]+):", read_text(f"{root}/etc/group") or "")
    found = {}
    for name in set(groups) - set(local):
        with contextlib.suppress(KeyError):
            found[name] = grp.getgrnam(name).gr_gid
    return found


def site_bash_env(root: str = "") -> "str | None":
    """The script of the site's own that /etc/environment has every bash read."""
    text = read_text(f"{root}/etc/environment") or ""
    found = re.findall(r"""^[ \t]*(?:export[ \t]+)?BASH_ENV=["']?([^\s"']+)""", text, re.MULTILINE)
    return next((str(path) for path in found if not path.startswith("/etc/hwcheck/")), None)


def site_limits(root: str = "") -> "dict[str, int]":
    """What pam_limits gives everybody, as {"soft nofile": 1024}. Unlimited is -1."""
    folder = f"{root}/etc/security"
    limits = {}
    for _, line in _lines(
        [f"{folder}/limits.conf", *sorted(glob.glob(f"{folder}/limits.d/*.conf"))]
    ):
        match = re.match(LIMIT_FOR_ALL, line)
        if match:
            side, item, value = match.groups()
            for each in ("soft", "hard") if side == "-" else (side,):
                limits[f"{each} {item}"] = int(value) if value.isdigit() else -1
    return limits
