"""Puts the compiler that `MNC_WHEEL_COMPILER` names into the wheel, as the command `mnc`."""

import os
import platform
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class CompilerHook(BuildHookInterface):  # type: ignore[misc]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if compiler := os.environ.get("MNC_WHEEL_COMPILER"):
            build_data["shared_scripts"] = {compiler: "mnc"}
            # auditwheel replaces this with the oldest Linux on which the compiler runs.
            build_data.update(pure_python=False, tag=f"py3-none-linux_{platform.machine()}")
        if notices := os.environ.get("MNC_WHEEL_NOTICES"):
            build_data["extra_metadata"] = {notices: "NOTICES"}
