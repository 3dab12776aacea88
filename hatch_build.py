"""Point the extras at this tree's plugins. A bare name would fetch a stranger's package."""

import os
from pathlib import Path
from typing import Any

from hatchling.metadata.plugin.interface import MetadataHookInterface


class Extras(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        extras = {
            name: [self._requirement(entry, metadata["version"]) for entry in entries]
            for name, entries in self.config["extras"].items()
        }
        extras["all"] = [entry for name in self.config["all"] for entry in extras[name]]
        metadata["optional-dependencies"] = extras

    def _requirement(self, entry: str, version: str) -> str:
        if not entry.startswith("plugins/"):
            return entry
        folder, bracket, extra = entry.partition("[")
        name = f"memehub-{Path(folder).name.replace('_', '-')}{bracket}{extra}"
        if os.environ.get("MEMEHUB_RELEASE"):
            # A wheel that travels cannot name the folder that it was built in.
            return f"{name}=={version}"
        return f"{name} @ {Path(self.root, folder).resolve().as_uri()}"
