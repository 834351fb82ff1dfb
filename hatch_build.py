"""Puts the indexes of the YAML files into the wheel, so that a fresh CI container starts as fast as any."""

import marshal
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

_FILL_CACHE = """
import triage.analysis.catalog
from triage.analysis.launch.settings import distributions, settings_for
from triage.analysis.rules import load_rules
from triage.resources import resource_dir

load_rules(), distributions()
for path in resource_dir("fixtures", "settings").glob("*.yaml"):
    settings_for(path.stem)
"""


class IndexHook(BuildHookInterface):
    def initialize(self, version, build_data):
        self._cache = tempfile.TemporaryDirectory()
        if version == "editable":
            return
        env = {**os.environ, "XDG_CACHE_HOME": self._cache.name}
        subprocess.run([sys.executable, "-B", "-c", _FILL_CACHE], cwd=self.root, env=env, check=True)
        for index in Path(self._cache.name).rglob("*.index"):
            key, _ = marshal.loads(index.read_bytes())
            build_data["force_include"][str(index)] = f"triage/bundled/indexes/{key}.index"

    def finalize(self, version, build_data, artifact_path):
        self._cache.cleanup()
