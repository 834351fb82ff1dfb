"""Which engine wrote the log."""

from triage.analysis.catalog import PROFILES, Profile, profile_of
from triage.analysis.diagnosis import EngineName
from triage.analysis.findings import ExtractedFile

# Engines that print another's lines.
_HOSTS: dict[EngineName, tuple[EngineName, ...]] = {
    "llama.cpp": ("ollama",),
    "vllm": ("triton-server", "tgi", "sglang"),
    "tensorrt-llm": ("triton-server",),
}


def choose_engine(files: list[ExtractedFile]) -> Profile:
    shown = {name for file in files for name in file.engines}
    launched = {launch.engine for file in files for launch in file.launches}
    named = {name for file in files for name in file.named_engines}
    hinted = {name for file in files for name in file.hinted_engines}
    # torchrun starts other engines, and a container's name counts only where nothing else does.
    for names in (shown - {"torchrun"}, launched - {"torchrun"}, (shown | launched), named, hinted):
        if found := next((profile for name, profile in PROFILES.items() if name in names), None):
            return next(
                (PROFILES[name] for name in PROFILES if name in launched and name in _HOSTS.get(found.name, ())), found
            )
    return profile_of(None)
