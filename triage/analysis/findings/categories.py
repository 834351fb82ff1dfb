"""The provisional category of an error, from its words. A specific rule may overrule it."""

import re
from functools import cache

from triage.analysis.diagnosis import Category
from triage.analysis.findings.finding import Error

# The first that fits wins, so the narrow stand before the broad.
_BY_WORDS: tuple[tuple[Category, str], ...] = (
    (
        "host-memory",
        r"^sig(?:kill|bus)$|bad_alloc|^memoryerror|cannot allocate memory|can't allocate memory|defaultcpuallocator"
        r"|system memory|node running low on memory|not enough host memory|pinned memory|too large swap space",
    ),
    ("distributed", r"/dev/shm|shared memory segment|failed to register memory|memory registration failed"),
    (
        "gpu-memory",
        r"out of memory|outofmemory|not enough (?:gpu |v?ram|memory)|no available memory|kv.cache.*"
        r"(?:memory|larger|stored)"
        r"|free memory on device|alloc_failed|failed to allocate|unable to allocate|insufficient (?:gpu )?memory"
        r"|memory capacity is unbalanced|error in memory profiling|notenoughmemory",
    ),
    (
        "hardware-support",
        r"^sigill$|trap invalid opcode|no kernel image|invalid device function|compute capability|min"
        r"(?:imum)? capability|computecapability"
        r"|only supports? (?:ampere|hopper|sm|gpus)|only supported on (?:sm|gpus|ampere|hopper|cuda)"
        r"|'?sm_?\d+a?'? is not"
        r"|unsupported (?:gpu|cuda) arch|not supported (?:for|on|in) (?:the current gpu|this (?:gpu"
        r"|arch))|requires sm\d"
        r"|out of resource: shared memory|not compiled with cuda|torch\._c' has no attribute '_cuda"
        r"|gfx\d{3}|(?:does not support|requires) \.target sm|0xc000001d"
        r"|exec format error|no kernel found to launch|_cpu_?\" not implemented for",
    ),
    (
        "driver",
        r"driver (?:on your system|version is insufficient)|no nvidia driver|no (?:cuda|hip) gpus|no cuda-capable|nvml"
        r"|cuda is not available|error 80[234]|system not yet initialized|cudagetdevicecount|unsupported toolchain"
        r"|undefined symbol: cu(?:ctx|device|func|graph|greenctx|kernel|launch|library|mem|module|stream|tensormap)"
        r"|libcuda\.so\.1|failed to infer device type"
        r"|cuda unknown error|busy or unavailable|cuda driver|driver/library|no accelerator|nvidia container runtime",
    ),
    ("config", r"invalid device ordinal|re-initialize cuda in forked|bootstrapping phase"),
    (
        "gpu-fault",
        r"illegal (?:memory access|instruction was)|misaligned address|device-side assert|launch failure|uncorrectable"
        r"|\becc error|cublas_status|cudnn_status|memory access fault|hsa_status_error|gpu hang|npu function error"
        r"|aicore|aivec|vector core|(?:cuda|hip|rocm)(?: runtime)? error|triton error \[|bad cuda status",
    ),
    (
        "build",
        r"\.(?:c|cc|cpp|cu|cuh|h|hpp)[:(][\d:)]+ ?(?:fatal |catastrophic )?error|c compiler|ninja"
        r"|nvcc|ptxas|ld: cannot find"
        r"|error building extension|cuda_home|compilationerror|compilerfailed|inductorerror|/(?:gcc|g\+\+|cc)'"
        r"|libcuda\.so cannot found|llvm error|nvvm|passmanager::run failed",
    ),
    (
        "auth",
        r"\b40[13] (?:client error|unauthorized|forbidden)|gated|unauthorized|token is required"
        r"|invalid (?:user )?token",
    ),
    (
        "storage",
        r"no space left|disk quota|read-only file system|permission denied|permissionerror|input/output error"
        r"|stale file handle|not enough free disk|too many open files|disk i/o error|database disk image",
    ),
    (
        "network",
        r"address (?:already )?in use|usage of each socket address|access a socket in a way"
        r"|eaddrinuse|port\w* .*(?:in use|not available|used by)|bind (?:on|to) ",
    ),
    (
        "distributed",
        r"nccl|gloo|\bhccl|distbackenderror|dist(?:store|network)error|tcpstore|rendezvous"
        r"|placement group|process group|monitoredbarrier"
        r"|\bray\b|nvshmem|deepep|\bmpi\b|\bucx\b|rdma|kvtransfer|peer access|socket timeout",
    ),
    (
        "model-support",
        r"not recognize this architecture|architectures? .*not supported|(?:unsupported|unknown|unrecognized) "
        r"(?:model|architecture|pre-tokenizer|configuration class|quantization|rope)|no (?:sglang|vllm) implementation"
        r"|model type .* not supported|does not support lora|is not supported for (?:this )?model",
    ),
    (
        "dependency",
        r"no module named|importerror|modulenotfound|undefined symbol|cannot open shared object|cannot import name"
        r"|not installed|glibc|numpy\.dtype size|compiled using numpy|operator \S+ does not exist|_opnamespace"
        r"|^attributeerror: (?:partially initialized )?module |packagenotfound|dll load failed|requires flash attention"
        r"|is already used by a transformers config|version tag does not match|command not found|mkl_threading",
    ),
    ("config", r"repo id must|can't load the configuration|trust.remote.code|invalid repository id or local"),
    (
        "download",
        r"hf_transfer|download|localentrynotfound|(?:repository|entry|revision) ?not ?found|huggingface\.co|\b429\b"
        r"|cached snapshot|incompleteread|consistency check failed|cas service",
    ),
    (
        "weights",
        r"safetensor|weight \S+ does not exist|state_dict|size mismatch|deserializ|checkpoint|invalid magic|gguf"
        r"|(?:missing|wrong number of) tensor|tensor '\S+'|weights were not initialized|no module or parameter named"
        r"|^keyerror: '[\w.]+\.(?:q?weight|bias|g_idx|\w*scale\w*)'|pytorchstreamreader|unpickl"
        r"|model weights|(?:find|load) tokenizer",
    ),
    (
        "network",
        r"connection (?:refused|error|aborted)|connectionerror|name or service not known"
        r"|name resolution|no route to host"
        r"|network is unreachable|\bssl|proxy|timed out|response \[50[234]\]|max retries exceeded|dial tcp",
    ),
    (
        "engine-bug",
        r"assertion failed|assertion [`']|ggml_assert|to be on the same device|shape '.*' is invalid"
        r"|cannot be (?:multiplied|broadcast)"
        r"|must match the size of tensor|expected scalar type|same dtype",
    ),
    (
        "config",
        r"must be |divisible|validation ?error|unrecognized argument|invalid (?:value|choice|argument)|is greater than"
        r"|(?:not|cannot be) (?:compatible|supported|used) with|--[a-z]+-[a-z]|filenotfounderror|no such file|exceeds",
    ),
)
_BUG_TYPES = (
    "AssertionError", "AttributeError", "IndexError", "KeyError", "NameError", "TypeError", "UnboundLocalError",
    "ZeroDivisionError", "RecursionError",
)  # fmt: skip
_BY_FRAME: tuple[tuple[Category, str], ...] = (
    ("distributed", r"nccl|gloo|device_communicators|init_process_group"),
    ("build", r"cuda_home|cpp_extension|/jit/"),
    ("weights", r"weight_loader|load_weights"),
)
_INNERMOST_FRAMES = 3

_compiled = cache(re.compile)


def categorize(error: Error) -> Category:
    texts = [error.gist if error.secondhand or error.gist.startswith("SIG") else error.titled(error.gist)]
    if len(error.lines) > 1:
        texts.append(error.message[:4000])
    for text in texts:
        if category := _first_fit(_BY_WORDS, text[:4000].lower()):
            return category
    innermost = " ".join(f"{frame.path} {frame.function}" for frame in error.frames[-_INNERMOST_FRAMES:])
    return _first_fit(_BY_FRAME, innermost.lower()) or ("engine-bug" if error.type in _BUG_TYPES else "unknown")


def _first_fit(table: tuple[tuple[Category, str], ...], text: str) -> Category | None:
    return next((category for category, pattern in table if text and _compiled(pattern).search(text)), None)
