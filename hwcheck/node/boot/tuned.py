"""What tuned writes when it starts, read from its profiles as tuned merges them."""

import os
import re
from typing import Dict, Iterator, List, Optional, Tuple

from hwcheck.node.boot import writes
from hwcheck.node.boot.writes import BootFiles, Write

# An option's value and the file that holds it, by name.
Unit = Dict[str, Tuple[str, str]]

_CONFIG = "/etc/tuned"
_OPTIONS = {
    ("cpu", "governor"): writes.GOVERNOR,
    ("cpu", "no_turbo"): writes.NO_TURBO,
    ("cpu", "boost"): writes.BOOST,
    ("vm", "transparent_hugepage"): writes.HUGEPAGES,
    ("vm", "transparent_hugepages"): writes.HUGEPAGES,
}
_YES = ("1", "true", "yes", "y", "t", "on")


def sections(text: str) -> Dict[str, Dict[str, str]]:
    """Returns the options of each section. Those before any heading are under ""."""
    options: Dict[str, str] = {}
    found = {"": options}
    for line in text.splitlines():
        line = re.split(r"(?:^|\s)#", line)[0].strip()
        key, equals, value = line.partition("=")
        if line.startswith("[") and line.endswith("]"):
            options = found.setdefault(line[1:-1], {})
        elif equals and not line.startswith(";"):
            options[key.strip()] = value.strip()
    return found


class Tuned:
    def __init__(self, files: BootFiles) -> None:
        self._files = files
        self._settings = sections(files.text(f"{_CONFIG}/tuned-main.conf"))[""]
        self._loaded: List[str] = []
        self._units: Dict[str, Unit] = {}
        self._variables: Dict[str, str] = {}
        active = files.text(f"{_CONFIG}/active_profile").split()
        # Until its first start, as in an image, tuned has not chosen a profile.
        self._undecided = not active and files.text(f"{_CONFIG}/profile_mode") != "manual"
        for name in active + files.text(f"{_CONFIG}/post_loaded_profile").split():
            self._load(name)

    def writes(self) -> Iterator[Write]:
        units = [(unit.get("type", (name,))[0], unit) for name, unit in self._units.items()]
        units.sort(key=lambda each: _priority(each[1]))
        for plugin, unit in units:
            if self._applies(unit):
                yield from self._own_writes(plugin, unit)
                yield from self._reapplied() if plugin == "sysctl" else ()
        if self._undecided:  # Most of the profiles that it recommends have sysctls.
            yield from self._reapplied()

    def _own_writes(self, plugin: str, unit: Unit) -> Iterator[Write]:
        for key, (value, file) in unit.items():
            named = {"sysctl": writes.sysctl_path(key), "sysfs": key}
            path = named.get(plugin) or _OPTIONS.get((plugin, key))
            value = self._expand(value).strip("\"'")
            # What a function gives, or a bound such as >1, is known only as tuned runs.
            if path and re.fullmatch(r"[\w|\s-]+", value):
                yield Write(path, value, file, "tuned")

    def _reapplied(self) -> Iterator[Write]:
        """After each set of sysctls tuned applies the site's, with /etc/sysctl.conf last."""
        if self._settings.get("reapply_sysctl", "1").lower() in _YES:
            paths = [*self._files.drop_ins("sysctl.d", ["/etc"]), writes.SYSCTL_CONF]
            yield from self._files.sysctls(paths, "tuned")

    def _find(self, name: str) -> Optional[str]:
        """Returns the profile's file. One that includes its own name gets the package's."""
        folders = [f"{_CONFIG}/profiles", _CONFIG, "/usr/lib/tuned/profiles", "/usr/lib/tuned"]
        if "profile_dirs" in self._settings:
            folders = re.split(r"\s*[,;]\s*", self._settings["profile_dirs"])[::-1]
        paths = (f"{folder}/{os.path.basename(name.lstrip('-'))}/tuned.conf" for folder in folders)
        return next((p for p in paths if p not in self._loaded and self._files.exists(p)), None)

    def _load(self, name: str) -> None:
        file = self._find(name)
        if not file:
            return
        self._loaded.append(file)
        profile = sections(self._files.text(file))
        included = self._expand(profile.pop("main", {}).get("include", ""))
        for other in filter(None, re.split(r"\s*[,;]\s*", included)):
            self._load(other)
        variables = profile.pop("variables", {})
        if "include" in variables:
            for options in sections(self._files.text(variables.pop("include"))).values():
                self._variables.update(options)
        self._variables.update(variables)
        for title, options in profile.items():
            self._merge(title, options, file)

    def _merge(self, title: str, options: Dict[str, str], file: str) -> None:
        unit = self._units.setdefault(title, {})
        if options.get("replace", "").lower() in _YES:
            unit.clear()
        for key in ("enabled", "type", *re.split(r"\s*[,;]\s*", options.get("drop", ""))):
            unit.pop(key, None)
        unit.update((key, (value, file)) for key, value in options.items())

    def _expand(self, text: str) -> str:
        return re.sub(r"\$\{(\w+)\}", lambda m: self._variables.get(m.group(1), m.group()), text)

    def _applies(self, unit: Unit) -> bool:
        node = self._files.node
        for key in ("uname_regex", "cpuinfo_regex"):
            if key not in unit:
                continue
            uname = f"Linux {node.name} {node.kernel} {node.arch}"
            text = uname if key == "uname_regex" else self._files.text("/proc/cpuinfo")
            try:
                if not re.search(self._expand(unit[key][0]), text, re.MULTILINE):
                    return False
            except re.error:
                return False
        return unit.get("enabled", ("1",))[0].lower() in _YES


def _priority(unit: Unit) -> int:
    text = unit.get("priority", ("0",))[0]
    return int(text) if re.fullmatch(r"-?[0-9]{1,9}", text) else 0
