"""Small vLLM logs for tests of the server, which care that a log fails and less about how."""

KV_CACHE_ERROR = (
    "ValueError: To serve at least one request with the models's max seq len (131072), (32.00 GiB KV cache is "
    "needed, which is larger than the available KV cache memory (7.81 GiB). Based on the available memory, the "
    "estimated maximum model length is 31984. Try increasing `gpu_memory_utilization` or decreasing `max_model_len` "
    "when initializing the engine."
)


def _launch(model, max_model_len):
    return (
        "INFO 03-02 09:14:01 [api_server.py:1839] vLLM API server version 0.11.0\n"
        f"INFO 03-02 09:14:01 [utils.py:233] non-default args: {{'model': '{model}', "
        f"'max_model_len': {max_model_len}}}\n"
        f"INFO 03-02 09:14:09 [gpu_model_runner.py:2602] Starting to load model {model}...\n"
    )


def healthy_log(model="Qwen/Qwen3-32B", max_model_len=16384):
    return _launch(model, max_model_len) + (
        "INFO 03-02 09:15:30 [api_server.py:1912] Starting vLLM API server 0 on http://0.0.0.0:8000\n"
        "INFO:     Started server process [71]\n"
        "INFO:     Application startup complete.\n"
        'INFO:     127.0.0.1:50412 - "POST /v1/completions HTTP/1.1" 200 OK\n'
    )


def crash_log(model="Qwen/Qwen3-32B", max_model_len=131072, error=KV_CACHE_ERROR):
    """By default, a failure that a shipped rule explains."""
    return _launch(model, max_model_len) + (
        "Traceback (most recent call last):\n"
        '  File "/opt/venv/lib/python3.12/site-packages/vllm/v1/engine/core.py", line 91, in __init__\n'
        "    self._initialize_kv_caches(vllm_config)\n"
        '  File "/opt/venv/lib/python3.12/site-packages/vllm/v1/core/kv_cache_utils.py", line 699, in check_memory\n'
        "    raise error\n"
        f"{error}\n"
    )


def unknown_crash_log(message="the lighthouse keeper overslept", **launch):
    """A failure that no rule explains. Messages that differ in their words make different issues."""
    log = crash_log(error=f"RuntimeError: {message}", **launch)
    # Raised in the engine's own code, it would get the advice for any of its bugs.
    return log.replace("/vllm/v1/engine/", "/lighthouse/").replace("/vllm/v1/core/", "/lighthouse/")
