"""The words that name nobody. Whatever else stands in a path is masked."""

import re


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Where a path may start.
ROOTS = _words("""
    app apps bin data dev etc fsx gpfs home homes lib lib64 lustre media mnt net nfs opt private proc project projects
    raid root run sbin scratch srv storage sys tmp user users usr var volumes work workspace
""")
# The engines and what they are built from.
PRODUCTS = _words("""
    aiter amd apex ascend cann cublas cuda cudnn cutlass deep_gemm deepep deepgemm deepspeed dynamo flash-attention
    flash_attn flashinfer ggml gloo hip huggingface intel ipex lightllm llama llama.cpp lmcache lmdeploy modelscope
    mooncake nanoflow nccl nixl numpy nvidia ollama openai openmpi pytorch ray rccl rocm sgl-kernel sgl_kernel sglang
    tensorrt tensorrt-llm tensorrt_llm text-generation-inference text_generation_server tgi torch transformers triton
    triton-server tritonserver ucx vllm vllm-ascend vllm_ascend xformers
""")
# The first folder inside one of those source trees.
CODE_FOLDERS = _words("""
    _dynamo _inductor _torch adapters assets attention backend backends benchmark benchmarks cli common compilation
    compiler config configs core device_allocator discover dist distributed engine entrypoints examples executor hsa
    include inputs jit kernels lang launcher layers lib llm llmapi lora model_executor models multimodal multimodal_gen
    nn ops patch platforms plugins python pytorch quantization reasoning renderers router runner runtime sample serve
    server spec_decode src srt test tests third_party tokenizers tool_parsers tools tracing transformers_utils
    triton_utils turbomind usage utils v1 vllm_flash_attn worker
""")
_FOLDERS = _words("""
    .aiter .cache .cargo .conda .config .deps .local .nv .pyenv .triton .venv __pycache__ __w _deps _work actions-runner
    activate adapter anaconda anaconda3 appdata apt artifacts autodl-tmp base blobs boot build builds bus cache ccache
    cgroup checkpoint checkpoints ckpt class code compat conda conf containerd containers cpu cpuinfo current dataset
    datasets debug default desktop devices dist-packages docker docs documents download downloads dri driver drivers
    enroot env envs eval export external extras fd files fs gcc git github global gpu hf hf_cache hf_home hsa hub
    infiniband input job jobs kernel kfd kubelet latest libexec library linux lists llvm local log logs main meminfo
    memory miniconda miniconda3 miniforge3 model model_repository module modules node null nvcc nvme opencl out output
    outputs packages path pip pkgs pods programs public python3 refs registry release repo repos repository result
    results runs scripts secrets self service sgl-workspace share shared shm site-packages slurm slurmd snapshots
    software source spool stderr stdin stdout stubs system target targets temp to tokenizer torch_aot_compile
    torch_compile_cache torch_extensions torchinductor transformers_modules uv venv venvs vllm-workspace weights windows
    wsl
""")
# The engines' HTTP routes, which read like paths.
_ROUTES = _words("""
    api chat completion completions embeddings flush_cache generate generate_stream get_model_info get_server_info
    health health_generate healthz info invocations metrics model_info ping props ready server_info slots tags tokenize
    v2 version
""")
HARMLESS = ROOTS | PRODUCTS | CODE_FOLDERS | _FOLDERS | _ROUTES
MARKERS = ("user", "host", "ip", "email", "path", "prompt", "redacted", "hidden")  # In brackets, for what is masked.
# Accounts of images and clouds, and what code and prose put where a name would stand. Elsewhere they are ordinary.
COMMON = (
    HARMLESS
    | set(MARKERS)
    | _words("""
    aarch64 admin all amd64 and any arm64 assistant auto bool code count cpu0 device error failed false for from guest
    has head host hostname int localhost master max-model-len message name nobody none not null optional pod port rank
    request settings site str string the this true ubuntu undefined unknown value warning was with x86-64
""")
)

PUBLIC_DOMAINS = _words("""
    amd.com anaconda.org apache.org arxiv.org astral.sh crates.io docker.com docker.io flashinfer.ai ghcr.io github.com
    githubusercontent.com gnu.org golang.org hf-mirror.com hf.co hiascend.com huggingface.co intel.com k8s.io kernel.org
    kubernetes.io llvm.org lmsys.org modelscope.cn numpy.org nvcr.io nvidia.com ollama.ai ollama.com open-mpi.org
    openai.com pydantic.dev pypa.io pypi.org python.org pythonhosted.org pytorch.org quay.io ray.io readthedocs.io
    schedmd.com sglang.ai sglang.io ubuntu.com vllm.ai w3.org
""")

_CODE = r"py[cix]?|pyd|pyx|c|cc|cpp|cxx|cu|cuh|h|hh|hpp|hip|inl|inc|rs|go|m|mm|so(?:\.\d+)*|dll|dylib|[ao]|co|cubin|ptx"
CODE_FILE = re.compile(rf".\.(?:{_CODE})$")
FILE = re.compile(
    rf""".\.(?:{_CODE}|bin|cfg|conf|crt|csv|engine|env|err|exe|gguf|gz|html|ini|ipynb|jinja2?|jpe?g|js|jsonl?|lock|log
    |md|model|npy|onnx|out|parquet|pem|pid|pkl|plan|pbtxt|png|pth?|safetensors|sh|sif|sock|tar|tiktoken|tmp|toml|txt|whl
    |xml|ya?ml|zip|incomplete)$""",
    re.VERBOSE,
)
MODEL = re.compile(
    r"""(?i) (?:models|datasets)--.+ | .+[-_.](?:\d+x)?\d+(?:\.\d+)?b(?:[-_].*)?
    | (?:(?:amd|meta|nvidia|open|tiny|code)[-_]{0,2})? (?: baichuan|bert|bge|bloom|chatglm|command-r|dbrx|deepseek
        |devstral|ernie|exaone|falcon|gemma|glm|gpt|granite|grok|hunyuan|internlm|internvl|jamba|kimi|llama|llava|mamba
        |minicpm|minimax|mistral|mistralai|mixtral|moonshotai|nemotron|olmo|phi|pixtral|qwen|qwq|starcoder|whisper
      ) (?:[-_.\d].*)?
    | (?:ud-)?(?:i?q\d\w*|bf16|fp?\d+|awq|gptq|gguf)""",
    re.VERBOSE,
)


def is_public_host(host: str) -> bool:
    return ".".join(host.lower().split(".")[-2:]) in PUBLIC_DOMAINS
