"""How far a run got."""

import re

from triage.analysis.diagnosis import Phase
from triage.analysis.findings.finding import Finding

PHASES: tuple[Phase, ...] = ("launch", "download", "load", "warmup", "serving")
# Warm-up calls the functions that serving does, so it is looked for first.
_FUNCTIONS: tuple[tuple[Phase, str], ...] = (
    (
        "warmup",
        r"\w*[Ww]arm_?up\w*|profile_run|_dummy_\w*run|capture\w*|determine_(?:num_)?available_\w+"
        r"|_?initialize_(?:kv_)?cache\w*"
        r"|init_(?:cuda|device)_graphs|init_memory_pool|initialize_from_config|get_kv_cache_configs?"
        r"|_?check_enough_kv_cache_memory",
    ),
    ("download", r"download_weights\w*"),
    ("load", r"_?load_model|load_weights|get_model(?:_with_lora_adapters)?|_?initialize_model|serve_inner"),
    (
        "serving",
        r"run_busy_loop|event_loop_\w+|run_engine_loop|engine_step|execute_model|run_asgi|forward_thread_func_?"
        r"|Prefill|Decode|run_batch",
    ),
    ("launch", r"create_engine_config|init_device|init_torch_distributed|prepare_server_args|_find_and_load"),
)


def phase_reached(findings: list[Finding], root: Finding | None) -> Phase | None:
    """By the lines before the root cause, and by its frames, which a short paste may be all of."""
    reached = [finding.phase for finding in findings if finding.phase and (not root or finding.order <= root.order)]
    if root and (shown := _phase_of_frames(root)):
        # SGLang answers its own warm-up request before it is ready.
        return shown if shown == "warmup" else max([*reached, shown], key=PHASES.index)
    return max(reached, key=PHASES.index, default=None)


def _phase_of_frames(root: Finding) -> Phase | None:
    functions = {frame.function for error in root.chain for frame in error.frames}
    if not functions:
        return None
    for phase, pattern in _FUNCTIONS:
        if any(re.fullmatch(pattern, function) for function in functions):
            return phase
    return "launch" if root.category == "dependency" else None
