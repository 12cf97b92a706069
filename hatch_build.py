"""Puts tomli 1.2 into the wheel, so that an installed `hwcheck pack` needs no network."""

from importlib.metadata import distribution
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class CarryTomli(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            return
        tomli = distribution("tomli")
        for file in tomli.files or []:
            if file.suffix == ".py" or file.name == "LICENSE":
                source = str(tomli.locate_file(file))
                build_data["force_include"][source] = f"hwcheck/packing/tomli/{file.name}"
