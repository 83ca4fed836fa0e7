"""Adds rows to the system table of an installed xpk. Written by topoc.

Import this module before xpk looks a system up, or run it in place of the xpk command.
"""

import importlib
from typing import Any

from xpk.core import system_characteristics as table

ROWS: dict[str, dict[str, Any]] = {}


def _row(fields: dict[str, Any]) -> Any:
    fields = dict(fields)
    if ("docker_platform" in fields) != hasattr(table, "DockerPlatform"):
        raise ImportError("these rows are for another xpk: build them with its version=")
    fields["accelerator_type"] = table.AcceleratorType[fields["accelerator_type"]]
    if "docker_platform" in fields:
        fields["docker_platform"] = table.DockerPlatform[fields["docker_platform"]]
    if fields.get("gpu_config"):
        config = dict(fields["gpu_config"])
        if config["jobset_decorator_fn"]:
            name, function = config["jobset_decorator_fn"].split(".")
            module = importlib.import_module(f"xpk.core.workload_decorators.{name}")
            config["jobset_decorator_fn"] = getattr(module, function)
        fields["gpu_config"] = table.GpuConfig(**config)
    return table.SystemCharacteristics(**fields)


table.UserFacingNameToSystemCharacteristics.update(
    {name: _row(fields) for name, fields in ROWS.items()}
)

if __name__ == "__main__":
    importlib.import_module("xpk.main").main()
