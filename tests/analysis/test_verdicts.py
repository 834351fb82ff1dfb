"""Never green on a dead server, never red on a live one; and the cause in job logs and across files."""

import io

import pytest

from tests.analysis.logs import CONTEXT, SERVED, VLLM_READY, VLLM_START, VLLM_WRAPPER, cause_of, run_of, traceback
from triage.analysis.stages import analyze_streams, facts_of_text

FAILED = SERVED.replace("200 OK", "500 Internal Server Error")
HEALTHY = SERVED.replace("POST /v1/completions", "GET /health")
SGLANG_READY = "[2026-01-05 09:00:00] The server is fired up and ready to roll!"
SIGQUIT = "[2026-01-05 09:02:04] Received sigquit from a child process. It usually means the child failed."
KILLED = "....../opt/run.sh: line 8:    53 Killed                  python3 -m sglang.launch_server > server.log"
TRANSFER = "[2026-01-05 09:01:00 TP0] Decode transfer failed for request rank=0 with exception KVTransferError: lost"
MOONCAKE = "E0105 09:01:00.120000  41 tcp_transport.cpp:90] Session::writeBody failed. Error: Bad address (value: 14)"
NO_WARM_UP = "[2026-01-05 08:59:59] Prefill disaggregation mode warm Up Failed, status code: 400"
PENDING = "[Router (Rust)] 2026-01-05 09:{:02}:00 - INFO - Worker w:1 health check is pending with error: gone".format
BAR = "Processed prompts:  {}%|█████     | 2/4 [00:01<00:01,  1.90it/s]".format
LEAK = "UserWarning: resource_tracker: There appear to be 8 leaked semaphore objects to clean up at shutdown"
STOP = "INFO 03-02 08:10:00 [launcher.py:79] Shutting down FastAPI HTTP server."
PROBE = "Warning  Unhealthy  6m (x12 over 8m)  kubelet  Startup probe failed: connection refused"
STACK = 'Thread 412 (idle): "MainThread"\n    all_reduce (torch/distributed/c10d.py:41)\n    step (scheduler.py:7)'
SOFT = "[2026-01-05 09:02:00 TP0] Scheduler watchdog timeout (self.watchdog_timeout=30.0, self.soft=True)"
ROUTER_UP = "[Router (Rust)] 2026-01-05 09:03:00 - INFO - All workers are healthy"
JIT = "2026-01-05 09:00:01,120 - INFO - flashinfer.jit: {} JIT ops: sampling".format
REFUSAL = "jinja2.exceptions.TemplateError: System role not supported"
NCCL_WARNING = "gpu3:41:77 [0] misc/ibvwrap.cc:19 NCCL WARN Call to ibv_create_cq failed with error Bad address"
IMPORTED = "INFO 01-05 09:30:00 __init__.py:190] Automatically detected platform cuda."
ON_RANK = "[2026-01-05 {} TP{}] ValueError: {} error".format
NO_FABRIC = "cuda.py:9: UserWarning: CUDA initialization: Unexpected error. Error 802: system not yet initialized"
CUT_FRAME = 'orca/layer.py", line 76, in __init__'
ENGINE_FILE = "/opt/sglang/srt/managers/scheduler.py"


def in_engine(exception, code="step()"):
    return traceback(exception, "run_batch", ENGINE_FILE, code)


def in_script(exception):
    return traceback(exception, "<module>", "/srv/plot.py")


OUTCOMES = {
    "all requests fail": ("failed", VLLM_READY, SERVED, *[FAILED] * 3),
    "some requests fail": ("healthy", VLLM_READY, *[FAILED, SERVED] * 20, FAILED),
    "requests fail, and then work again": ("healthy", VLLM_READY, *[FAILED] * 20, SERVED),
    "requests fail during a requested stop": ("healthy", VLLM_READY, SERVED, STOP, *[FAILED] * 5),
    "all transfers fail": ("failed", SGLANG_READY, SERVED, *[TRANSFER] * 3),
    "Mooncake fails up to the end": ("failed", SGLANG_READY, SERVED, *[MOONCAKE] * 3),
    "Mooncake fails, and requests go on": ("healthy", SGLANG_READY, *[MOONCAKE] * 3, SERVED),
    "one transfer fails": ("healthy", SGLANG_READY, SERVED, TRANSFER),
    "the only transfer fails": ("failed", SERVED, SGLANG_READY, TRANSFER),
    "the only request fails": ("failed", VLLM_READY, FAILED),
    "the only request fails, and health checks pass": ("healthy", VLLM_READY, FAILED, HEALTHY),
    "an uncaught C++ exception without its words": (
        "failed",
        VLLM_READY,
        "terminate called after throwing an instance of 'orca::Stranded'",
    ),
    "Ollama's line without its time": ("failed", 'level=ERROR source=create.go:16 msg="error converting" error="odd"'),
    "CUDA cannot start, and nothing follows": ("failed", IMPORTED, NO_FABRIC, "  return count() > 0", "no GPU"),
    "CUDA cannot start, and the server runs on the CPU": ("healthy", NO_FABRIC, VLLM_READY),
    "a paste that begins inside a frame": (
        "failed",
        *[CUT_FRAME, "    go()"] * 2,
        CUT_FRAME,
        '    raise KeyError("fin")',
    ),
    "lines quoted as a list": ("failed", *["- `loading: one moment`"] * 3, "- `panic: no context for the orca`"),
    "an error's words alone": ("failed", "sharding is not supported for OrcaModel"),
    "words of no category that give up": ("failed", "OrcaParser could not locate the fin token"),
    "the same words, and a retry": ("inconclusive", "OrcaParser could not locate the fin token, retrying"),
    "the same words between blank lines": ("failed", "\n" * 4 + "sharding is not supported for OrcaModel" + "\n" * 4),
    "the same words among others": ("inconclusive", "sharding is not supported for OrcaModel", *["one moment"] * 5),
    "words with a way out": ("inconclusive", "sharding is not supported for OrcaModel, falling back to one GPU"),
    "words of no known kind": ("inconclusive", "this is not what it seems"),
    "a logged answer that quotes a crash": ("healthy", VLLM_READY, "INFO 03-02 08:00:09 [a.py:1] said: zsh: killed  x"),
    "a question": ("inconclusive", "Why is the download not finished?"),
    "the warm-up fails": ("failed", NO_WARM_UP, SGLANG_READY),
    "the warm-up fails, and requests work": ("healthy", NO_WARM_UP, SGLANG_READY, SERVED),
    "the router waits for ten minutes": ("failed", *map(PENDING, (1, 6, 12))),
    "the router waits while all workers load": ("inconclusive", *map(PENDING, (1, 2, 3))),
    "the router still waits when others are ready": ("failed", SGLANG_READY, *map(PENDING, (1, 2)), IMPORTED),
    "the router's wait comes to an end": ("healthy", SGLANG_READY, *map(PENDING, (1, 2)), ROUTER_UP),
    "a kernel's build that never ends": ("failed", JIT("Loading"), IMPORTED),
    "a launch that ends at NCCL's warning": ("failed", VLLM_START, NCCL_WARNING),
    "a launch that gets past NCCL's warning": ("healthy", NCCL_WARNING, VLLM_READY),
    "a kernel's build that ends": ("inconclusive", JIT("Loading"), JIT("Finished loading")),
    "a kernel's build in a server that is up": ("healthy", SGLANG_READY, JIT("Loading")),
    "a refused request's exception alone": ("failed", traceback(REFUSAL)),
    "a refusal's words alone": ("failed", "The input (9 tokens) is longer than the model's context length (8 tokens)."),
    "the same in a server that is up": ("healthy", VLLM_READY, traceback(REFUSAL)),
    "a warning behind the dots of a loader": ("inconclusive", "." * 70 + "warning: munlock failed: Invalid argument"),
    "a message without its type, and then answers": ("healthy", "No module named 'orca'", VLLM_READY, SERVED),
    "the job says so": ("failed", "=== accuracy test FAILED (exit code: 141) ==="),
    "the job fails after a clean stop": ("failed", VLLM_READY, STOP, "##[error]Process completed with exit code 1."),
    "pytest says so": ("failed", VLLM_READY, SERVED, "====== 1 failed, 7 passed in 31.20s ======"),
    "pytest is content": ("healthy", VLLM_READY, SERVED, "====== 8 passed, 1 xfailed in 31.20s ======"),
    "a hang in the rendezvous": ("failed", "[2026-01-05 09:00:00 TP0] sglang is using nccl==2.27.3"),
    "a hang in the first batch": ("failed", VLLM_START, BAR(0)),
    "a launch that is still loading": ("inconclusive", "[2026-01-05 09:00:00 TP0] Load weight begin. avail mem=78 GB"),
    "a dump of stacks at the end": ("failed", SGLANG_READY, SERVED, STACK),
    "a dump of stacks, and then answers": ("healthy", SGLANG_READY, STACK, SERVED),
    "a redrawn bar": ("failed", VLLM_START, BAR(25), traceback("KeyError: 'sinks'"), BAR(50)),
    "a loader's bar that is drawn after its error": (
        "failed",
        traceback("KeyError: 'layers.2.scale'", "load_weights"),
        "Loading safetensors checkpoint shards:   1% Completed | 1/163 [00:03<08:54,  3.30s/it]",
        LEAK,
    ),
    "a full bar": ("healthy", VLLM_START, BAR(0), BAR(100)),
    "a process that ends within its batch": ("failed", VLLM_START, BAR(25), LEAK),
    "a process that ends after its batch": ("healthy", VLLM_START, BAR(25), BAR(100), LEAK),
    "a benchmark's result alone": ("healthy", "Successful requests:                     200"),
    "a soft watchdog": ("healthy", SGLANG_READY, STACK, SOFT),
    "a soft watchdog that ends a launch": ("failed", SOFT),
    "a soft watchdog in a launch that gets ready": ("healthy", SOFT, SGLANG_READY),
    "a ready pod after a slow start": ("inconclusive", "    Ready:          True", PROBE),
    "a pod that never ran": ("failed", "    State:   Waiting", "      Reason:   CreateContainerConfigError"),
    "a job that is cancelled while it loads": (
        "inconclusive",
        VLLM_START,
        "slurmstepd: error: *** JOB 17 ON gpu3 CANCELLED AT 2026-12-02T10:09:00 DUE to SIGNAL Terminated ***",
    ),
    "the resource tracker's complaint": (
        "healthy",
        VLLM_READY,
        traceback("KeyError: '/mp-h1x'", "main", "/usr/lib/python3.12/multiprocessing/resource_tracker.py"),
    ),
}


@pytest.mark.parametrize("name", OUTCOMES)
def test_the_outcome(name):
    outcome, *lines = OUTCOMES[name]
    assert run_of(*lines).outcome == outcome


CAUSES = {
    "the engine's own kill, which a failed logging call quotes": (
        "sigquit",
        "job.sh: line 9:    54 Killed    python3 -m sglang.launch_server",
        "Message: 'Received sigquit from a child process. It usually means the child failed.'",
    ),
    "Ascend's reason, below its line with a PID": (
        "EJ0003",
        "[rank0]: RuntimeError: HCCL function error: HcclGetRootInfo(&hcclID), error code is 7",
        "[rank0]: [ERROR] 2026-02-03-09:00:03 (PID:41, Device:0, RankID:-1) ERR02200 DIST call hccl api failed.",
        "[rank0]: EJ0003: [PID: 41] 2026-02-03-09:00:02.816.428 Failed to bind the IP port.",
    ),
    "a row of a dumped array": (
        "RPC call",
        "ERROR 03-02 08:09:00 [dump_input.py:79]        21, 22]), group_sizes=[630], block_indices=null), Spec(",
        "ERROR 03-02 08:09:00 [core.py:710] TimeoutError: RPC call to sample_tokens timed out.",
    ),
    "a class in lower case": ("NIXL_ERR", in_engine("nixl._bindings.nixlBackendError: NIXL_ERR_BACKEND")),
    "an exception behind a stray word": ("No such device", in_engine("zmq error ZMQError: No such device")),
    "a log printed after the shell's Killed": (
        "'cache' is not",
        KILLED,
        in_engine("NameError: 'cache' is not"),
        SIGQUIT,
    ),
    "the same without its last line": ("'cache' is not", KILLED, in_engine("NameError: 'cache' is not")),
    "a kill that the engine reports": ("exitcode=9", "Child process unexpectedly failed with exitcode=9", SIGQUIT),
    "a later script's error": ("Engine core", VLLM_WRAPPER, in_script("KeyError: 'throughput'")),
    "a later step's exit code": ("Engine core", VLLM_WRAPPER, "[ci] ERROR: chart step failed (exit code: 2)"),
    "the engine's own clean-up": (
        "died unexpectedly",
        VLLM_READY,
        "ERROR 03-02 08:30:00 [executor.py:4] Worker proc VllmWorker-1 died unexpectedly, shutting down executor.",
        "WARNING 03-02 08:30:01 [executor.py:6] [shutdown] Executor: workers still running; sending SIGTERM count=1",
        "INFO 03-02 08:30:01 [core.py:6] [shutdown] EngineCore: trigger received signal=SIGTERM",
    ),
    "an old error before a crash": (
        "Segmentation fault",
        "ERROR 03-02 08:00:02 [otel.py:9] Failed to export spans: connection refused",
        "Fatal Python error: Segmentation fault",
        'Current thread 0x7f (most recent call first):\n  File "w.py", line 5 in f',
    ),
    "a failed test before one that passes": (
        "the cache is odd",
        VLLM_START,
        traceback("RuntimeError: the cache is odd"),
        VLLM_READY,
        "====== 1 failed, 1 passed in 31.20s ======",
    ),
    "pytest's quotation": ("head size 96", "E       ValueError: head size 96 is too odd"),
    "KServe's bare message": (
        "modulo by zero",
        "2026-05-04 09:00:01.100 1 kserve ERROR [main.py:run():25] Failed to start model server: modulo by zero",
    ),
    "a message without its type": ("no attribute 'scales'", "\"'OrcaLinear' object has no attribute 'scales'\""),
    "a call's message without its type": ("'tiles'", "Orca.__init__() got an unexpected keyword argument 'tiles'"),
    "a paste that begins behind a prefix": (
        "the cache is odd",
        'File "/srv/app/model.py", line 41, in forward',
        "2026-01-05 09:00:00 | INFO | stdout |     raise ValueError(",
        "2026-01-05 09:00:00 | INFO | stdout | ValueError: the cache is odd",
    ),
    "a paste that begins behind a process's tag": (
        "type `orca` is odd",
        "pydantic_core._pydantic_core.ValidationError: 1 validation error for ModelConfig",
        "(APIServer pid=81)   Value error, The model type `orca` is odd",
    ),
    "a compile worker's own error": (
        "'tiles' is not defined",
        in_engine("torch._inductor.exc.InductorError: SubprocException: An exception occurred in a subprocess:"),
        traceback("NameError: name 'tiles' is not defined", "do_job"),
    ),
    "a wrapper whose reason is on the next line": (
        "missing tensor",
        "Error: llama runner process has terminated: error loading model:",
        "missing tensor 'blk.3.ffn_gate.weight'",
    ),
    "a heading above an echo": (
        "closed by peer",
        "error:",
        SIGQUIT,
        in_engine("RuntimeError: Connection closed by peer"),
    ),
    "prose above a cut-off traceback": ("step()", "error logs follow here:", "", in_engine("")),
    "a traceback that is cut off": ("cache.grow(rows)", in_engine("", "cache.grow(rows)")),
    "cells that run together": (
        "the cache is odd",
        '2026-01-05 09:00:00.613info  File "/srv/app/model.py", line 41, in forward',
        "2026-01-05 09:00:00.613    step()",
        "2026-01-05 09:00:00.613ValueError: the cache is odd",
    ),
    "ranks' logs joined end to end": ("early", ON_RANK("09:00:30", 0, "late"), ON_RANK("09:00:00", 1, "early")),
    "an older failure pasted below": ("fresh", ON_RANK("09:00:30", 0, "fresh"), ON_RANK("01:00:00", 1, "stale")),
    "a fault that NCCL only passes on": (
        "illegal memory access",
        in_engine("RuntimeError: NCCL error: unhandled cuda error (run with NCCL_DEBUG=INFO for details)"),
        "CUDA error: an illegal memory access was encountered",
    ),
    "no driver, and a traceback that is cut off": (
        "libcuda.so.1",
        "WARNING 03-02 08:00:01 [ops.py:2] Failed to import from vllm._C with ImportError('libcuda.so.1: cannot open')",
        in_engine(""),
    ),
    "a client that lost its server, in a chain": (
        "the cache is odd",
        traceback("ConnectionRefusedError: [Errno 111] Connection refused")
        + CONTEXT
        + traceback("ConnectionError: HTTPConnectionPool(host='127.0.0.1', port=8000): Connection refused"),
        in_engine("RuntimeError: the cache is odd"),
    ),
    "a hang that someone interrupts": ("Loading JIT", JIT("Loading"), in_engine("KeyboardInterrupt")),
    "a warm-up that waits for a rank that hangs": (
        "collective operation timeout",
        in_engine("requests.exceptions.ReadTimeout: HTTPConnectionPool(host='0.0.0.0', port=30000): Read timed out."),
        "[Rank 3] Watchdog caught collective operation timeout: WorkNCCL(SeqNum=7, OpType=ALLREDUCE)",
    ),
    "an API's error body": ("orca mode is", '{"error":{"code":400,"message":"orca mode is not supported"}}'),
    "a bare assertion": ("assert size % 8 == 0", in_engine("AssertionError", "assert size % 8 == 0")),
    "an error about a prompt": (
        "singleton prompt",
        traceback("TypeError: Odd type for the singleton prompt: 'NoneType'"),
    ),
    "where a hung process waits": ("all_reduce", SGLANG_READY, STACK),
    "the report's check_env fails too": (
        "the cache is odd",
        in_engine("RuntimeError: the cache is odd"),
        SIGQUIT,
        "$ python3 -m sglang.launch_server --model-path acme/orca",
        traceback("FileNotFoundError: no nvcc", "<module>", "/opt/sglang/check_env.py"),
    ),
}


@pytest.mark.parametrize("name", CAUSES)
def test_the_cause(name):
    words, *lines = CAUSES[name]
    assert words in cause_of(*lines).message


@pytest.mark.parametrize(
    ("error", "category"),
    [
        ("AttributeError: 'OrcaGatedDeltaNet' object has no attribute 'nccl_state'", "engine-bug"),
        ("IndexError: index 429 is out of bounds for dimension 0", "engine-bug"),
        ("TypeError: NixlSender.send() missing 1 required positional argument: 'rows'", "engine-bug"),
        ("RuntimeError: CUDA driver error (gemm.hpp:10): 700 (CUDA_ERROR_ILLEGAL_ADDRESS)", "gpu-fault"),
        ("KeyError: <class 'transformers.models.orca.configuration_orca.OrcaConfig'>", "model-support"),
        ("pynvml.NVMLError_NotSupported: Not Supported", "driver"),
        ("KeyError: 'aggregated'", "engine-bug"),
        ("KeyError: 'download_dir'", "engine-bug"),
        ("FileNotFoundError: [Errno 2] No such file or directory: '/home/ray/Downloads/chat.jinja'", "config"),
        ("FileNotFoundError: [Errno 2] No such file or directory: '/opt/cuda/bin/nvcc'", "build"),
        (
            "Exception: Capture cuda graph failed: it is odd\nPossible solutions:\n1. set --mem-fraction-static",
            "unknown",
        ),
        ("huggingface_hub.errors.GatedRepoError: You may not have this", "auth"),
        ("requests.exceptions.HTTPError: 429 Client Error", "download"),
    ],
)
def test_a_category_comes_from_the_error_alone(error, category):
    assert cause_of(in_engine(error)).category == category


@pytest.mark.parametrize(
    ("caller", "category"),
    [("starlette/requests.py", "request"), ("httpx/_models.py", "network"), ("hub/weight_utils.py", "weights")],
)
def test_bad_json_has_the_category_of_its_reader(caller, category):
    paths = [caller, "json/__init__.py", "json/decoder.py", "json/decoder.py"]
    frames = [f'  File "/usr/lib/python3.12/{path}", line 7, in read\n    go()' for path in paths]
    assert cause_of(*frames, "json.decoder.JSONDecodeError: Expecting value: line 1 column 1").category == category


@pytest.mark.parametrize(
    "death",
    [
        "Segmentation fault (core dumped)",
        "zsh: segmentation fault  ./llama-cli -m orca.gguf",
        "libc++abi: terminating due to uncaught exception of type std::out_of_range: key not found",
    ],
)
def test_a_death_in_the_middle_of_generated_text_leaves_that_text_out(death):
    assert cause_of(f"The capital of France is{death}").message == death


@pytest.mark.parametrize(
    ("message", "outcome"),
    [
        ("Template error: template not found", "failed"),
        ("Failed to create llama_context", "failed"),
        ("Pulled the template, and all is well", "inconclusive"),
        ("Warning: Template error: template not found", "inconclusive"),
    ],
)
def test_words_that_a_rule_knows_are_a_failure_when_pasted_alone(message, outcome):
    assert run_of(message).outcome == outcome


def test_a_backtrace_of_gdb_alone_is_a_failure():
    cause = cause_of(
        "#0  0x00007f41c2a96a7c in pthread_kill () from /lib/libc.so.6",
        "#1  0x00007f41c2a28900 in abort () from /lib/libc.so.6",
    )
    assert (cause.symptom_only, cause.message.split("\n")[1:]) == (True, ["abort"])


def test_compose_may_put_no_space_behind_its_bar():
    cause = cause_of(*(f"orca-8b |{line}" for line in traceback("KeyError: 'fins'").split("\n")))
    assert (cause.type, cause.message, cause.process) == ("KeyError", "'fins'", "orca-8b")


def test_a_logged_message_without_its_type_gets_it():
    cause = cause_of("ERROR 03-02 08:00:01 [engine.py:44] 'OrcaLinear' object has no attribute 'scales'")
    assert (cause.type, cause.category) == ("AttributeError", "engine-bug")


def test_a_traceback_that_never_enters_the_engine_is_no_bug_of_the_engine():
    error = "RuntimeError: mat1 and mat2 shapes cannot be multiplied (3x4 and 5x6)"
    assert [cause_of(where(error)).category for where in (in_script, in_engine)] == ["unknown", "engine-bug"]


def causes_in_either_order(files):
    orders = (list(files.items()), list(files.items())[::-1])
    named = ([(name, io.BytesIO(text.encode())) for name, text in order] for order in orders)
    first, second = (analyze_streams(streams).root_cause for streams in named)
    assert (first.message, first.process) == (second.message, second.process)
    return first


def test_the_rank_that_torchrun_names_decides():
    summary = (
        "torch.distributed.elastic.multiprocessing.errors.ChildFailedError:\nFailures:\n[1]:\n"
        "  rank      : 0 (local_rank: 0)\nRoot Cause (first observed failure):\n[0]:\n  rank      : 1 (local_rank: 1)"
    )
    files = {
        "rank0.log": traceback("ValueError: the peer sent nothing"),
        "rank1.log": traceback("ValueError: it is odd"),
    }
    cause = causes_in_either_order({**files, "launcher.log": summary})
    assert (cause.message, cause.process, cause.ranks) == ("it is odd", "rank 1", [1])


def test_without_times_no_file_is_said_to_be_first():
    cause = causes_in_either_order({f"shard-{rank}.log": traceback("ValueError: it is odd") for rank in (0, 1)})
    assert (cause.process, cause.ranks) == (None, [0, 1])


@pytest.mark.parametrize(
    "stamp",
    ["2026-01-05T10:00:00+01:00 ", "2026-01-05T09:00:00.2Z ERROR 01-05 10:00:00 [core.py:7] "],
    ids=["stated by the line", "shown by the collector"],
)
def test_files_merge_across_time_zones(stamp):
    later = "2026-01-05T09:00:30Z ERROR 01-05 09:00:30 [core.py:7] ValueError: the later one"
    earlier = f"{stamp}{'' if 'ERROR' in stamp else 'ERROR: '}ValueError: the earlier one"
    assert causes_in_either_order({"a.log": later, "b.log": earlier}).message == "the earlier one"


def test_one_failed_request_fails_a_server_that_shows_no_other_sign_of_life():
    refusal = traceback(REFUSAL)
    assert cause_of(FAILED, refusal).message == "System role not supported"
    assert run_of(SERVED, FAILED, refusal).outcome == "healthy"


def test_a_frame_that_was_wrapped_keeps_its_function():
    wrapped = in_engine("AssertionError", "assert ready").replace(", in run_batch", ",\n        in run_batch")
    assert run_of(wrapped).failure.frames == [f"{ENGINE_FILE} in run_batch"]
    assert cause_of(wrapped).message == "assert ready"


def test_a_listing_under_a_logged_error_is_part_of_it():
    lead = "[rank0]:E0302 08:00:01.120000 77 torch/_inductor/runtime/triton_heuristics.py:750] [2/0] "
    source = [
        f"{lead}    {name} = tl.load(pointer)" for name in ("query", "keys", "mask", "sums", "scale", "top", "out")
    ]
    facts = facts_of_text("\n".join([f"{lead}Triton compilation failed: fused_norm", *source]))
    assert [(event.summary, event.end_line) for event in facts.events] == [("Triton compilation failed: fused_norm", 8)]


def test_a_repeat_that_ends_first_does_not_cost_the_cause_its_frames():
    frames = [f'  File "{ENGINE_FILE}", line 7, in {name}\n    go()' for name in ("loop", "run_batch", "step")]
    lines = "\n".join(["Process Worker:", "Traceback (most recent call last):", *frames, "KeyError: 'x'"]).split("\n")
    first, second = ([f"(Worker_TP{rank} pid=5{rank}) {line}" for line in lines] for rank in (0, 1))
    for parts in ([*first, *second], [first[0], *second, *first[1:]]):
        failure = run_of(*parts).failure
        assert (len(failure.frames), failure.cause.ranks) == (3, [0, 1])


def test_the_later_lines_of_an_error_show_its_engine():
    place = "  current device: 0, in function ggml_cuda_op at /src/ggml/src/ggml-cuda/ggml-cuda.cu:41"
    assert run_of("CUDA error: out of memory", place).engine.name == "llama.cpp"


def test_a_launch_that_hangs_is_asked_for_its_stacks():
    (step,) = run_of(JIT("Loading"), IMPORTED).next_steps
    assert "py-spy" in step
    assert "NCCL_DEBUG" in run_of("[2026-01-05 09:00:00 TP0] Init torch distributed begin.").next_steps[-1]


LLAMA_UP = "main: server is listening on http://0.0.0.0:8080 - starting the main loop"
NO_BUFFER = (
    "E ggml_backend_cuda_buffer_type_alloc_buffer: allocating 900.00 MiB on device 1: cudaMalloc failed: out of memory"
)
RETRY = "W sched_reserve: compute buffer allocation failed, retrying without pipeline parallelism"


def test_a_lost_gpu_fails_a_server_that_still_releases_its_slots():
    lost = "srv  update_slots: decode() failed: vk::Queue::submit: ErrorDeviceLost"
    assert cause_of(LLAMA_UP, lost, "slot      release: id  0 | task 4 | stop processing").category == "gpu-fault"


def test_a_rank_that_has_lost_its_peer_is_no_healthy_server():
    lost = "RuntimeError: [gloo/transport/tcp/pair.cc:534] Connection closed by peer [10.2.0.8]:4113"
    assert cause_of(VLLM_READY, SERVED, lost).symptom_only
    assert run_of(VLLM_READY, lost, SERVED).outcome == "healthy"


@pytest.mark.parametrize(
    ("then", "outcome"), [("I srv  load_model: initializing", "inconclusive"), (NO_BUFFER, "failed")]
)
def test_an_error_that_is_tried_again_counts_only_if_that_fails_too(then, outcome):
    assert run_of(*(f"0.06.520.077 {line}" for line in (NO_BUFFER, RETRY, then))).outcome == outcome


@pytest.mark.parametrize(
    ("clue", "error", "category"),
    [
        (
            "ggml_metal_graph_compute: command buffer 0 failed with status 5",
            "GGML_ASSERT: ggml-metal.m:9: false",
            "gpu-memory",
        ),
        (
            "This kernel only supports sm120.",
            "RuntimeError: CUDA error: unspecified launch failure",
            "hardware-support",
        ),
    ],
)
def test_a_kernels_own_line_gives_the_reason(clue, error, category):
    cause = cause_of(clue, error)
    assert (cause.message.split("\n")[0], cause.category) == (clue, category)


def test_a_failing_statement_pasted_alone_is_a_failure():
    assert cause_of("assert stages >= 1").message == "assert stages >= 1"


def test_a_freed_slot_is_no_answered_request():
    failed = "srv  send_error: task id = {}, error: Context size has been exceeded.\nslot  release: id 0".format
    assert run_of(LLAMA_UP, failed(1), failed(2)).outcome == "failed"
    assert run_of(LLAMA_UP, failed(1), "total time =     812.40 ms /    41 tokens").outcome == "healthy"


def test_a_gpu_that_is_not_found_is_a_failure_only_when_pasted_alone():
    no_gpu = "ggml_cuda_init: failed to initialize ROCm: no ROCm-capable device is detected"
    assert cause_of(no_gpu).category == "driver"
    assert run_of(no_gpu, "main: loading model", "main: model loaded", LLAMA_UP).outcome == "healthy"


@pytest.mark.parametrize(
    ("first", "rest"),
    [
        ("(main_task pid=41) ValueError: max_num_batched_tokens", "(8192) is smaller than max_model_len (9216)."),
        (
            "ValidationError: 1 validation error for ModelConfig",
            "  Value error, Model architectures ['Orca'] failed to be inspected.",
        ),
    ],
)
def test_a_message_goes_on_in_its_next_line(first, rest):
    assert cause_of(first, rest).message.endswith(rest.strip())


def test_what_is_left_of_a_prefix_may_begin_with_a_space():
    lines = traceback("KeyError: 'fins'", path="/src/vllm/v1/core.py").split("\n")[1:]
    assert run_of(*(f" [core.py:96] {line}" for line in lines)).failure.frames == ["/src/vllm/v1/core.py in forward"]


def test_a_forums_curly_quotes_change_nothing():
    plain = traceback("AttributeError: module 'orca' has no attribute 'fin'")
    curly = plain.replace(" '", " ‘").replace("'", "’").replace(' "', " “").replace('"', "”")
    assert run_of(curly).failure == run_of(plain).failure


@pytest.mark.parametrize(
    "paste",
    [
        "It stops with this error: RuntimeError: Failed to turn the orca",
        "RuntimeError: Worker failed with error 'NIXL is not available', "
        "please check the stack trace above for the root cause",
        "NCCL error: invalid usage (run with NCCL_DEBUG=WARN for details)",
    ],
)
def test_an_error_fails_however_it_is_framed(paste):
    assert run_of(paste).outcome == "failed"


def test_skypilots_tag_names_the_node():
    cause = cause_of("(worker1, rank=1, pid=241, ip=10.0.0.3) Segmentation fault (core dumped)")
    assert (cause.message, cause.ranks) == ("Segmentation fault (core dumped)", [1])


def test_a_traceback_that_a_supervisor_relays_as_info_is_the_servers_own():
    info, raised = "2026-01-05 09:00:00,120 - runner - INFO - ", in_engine("KeyError: 'fins'")
    assert cause_of(*(info + line for line in raised.split("\n"))).type == "KeyError"
    assert run_of(info + raised).outcome == "inconclusive"  # Its own, which it caught.


def test_torchscript_names_its_error_below_its_own_frames():
    script = [
        '  File "code/__torch__/orca.py", line 17, in forward',
        "    return fin(x)",
        "RuntimeError: The fin is bent",
    ]
    outer = in_engine("RuntimeError: The following operation failed in the TorchScript interpreter.")
    heading = "Traceback of TorchScript, serialized code (most recent call last):"
    assert cause_of(outer, heading, *script).message == "The fin is bent"


def test_a_slip_as_sentencepiece_loads_its_file_is_the_files_fault():
    raised = traceback("TypeError: not a string", "LoadFromFile", "/env/site-packages/sentencepiece/__init__.py")
    assert cause_of(raised).category == "weights"


@pytest.mark.parametrize("line", ["--- End of the log ---", "[job] Looking for errors"])
def test_a_scripts_next_line_is_no_part_of_the_message(line):
    assert cause_of(in_engine("RuntimeError: the fin is stuck"), line).message == "the fin is stuck"


def test_an_error_that_is_quoted_above_the_launch_is_still_the_cause_below_it():
    raised = in_engine("KeyError: 'fins'")
    cause = cause_of(raised, "", "sglang serve --model-path org/orca --tp 2", "Load weight begin.", raised, SIGQUIT)
    assert cause.type == "KeyError"


@pytest.mark.parametrize("stamp", ["[...] ", "[TP0] ", "[timestamp TP0] "])
def test_a_line_whose_stamp_was_taken_out_means_the_same(stamp):
    assert cause_of(stamp + SIGQUIT.partition("] ")[2]).message.startswith("Received sigquit")


def test_an_exception_below_indented_frames_ends_their_traceback():
    frames = in_engine("KeyError: 'fins'").split("\n")[1:]
    assert cause_of("It ends like this:", *(f"    {line}" for line in frames)).type == "KeyError"


@pytest.mark.parametrize(
    "frame",
    [
        f'  File "{ENGINE_FILE}", in run_batch',
        f'  File "{ENGINE_FILE}", line ..., in run_batch',
        f"{ENGINE_FILE}:7: in run_batch",
    ],
)
def test_shortened_frames_and_pytests_are_frames(frame):
    raised = "E   KeyError: 'fins'" if frame[0] == "/" else "KeyError: 'fins'"
    assert run_of(frame, "    step()", raised).failure.frames == [f"{ENGINE_FILE} in run_batch"]


def test_a_failure_that_names_its_way_out_is_a_warning():
    failed = "[2026-01-05 09:00:00 TP0] Failed to set up the fused kernel: undefined symbol: fin"
    assert run_of(failed).outcome == "failed"
    assert run_of(f"{failed}. Disabling the fusion.").outcome == "inconclusive"


def test_a_kernels_check_of_two_sizes_is_no_setting():
    assert cause_of(in_engine("RuntimeError: fins must be equal to fins_k")).category == "engine-bug"
