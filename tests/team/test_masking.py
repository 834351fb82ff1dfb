import time

import pytest

from triage.sharing.masking import Mask
from triage.sharing.names import names_in


def masked(text):
    return Mask(names_in([text.encode()]))(text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('File "/home/ines/run.py"', 'File "/home/[user]/run.py"'),
        ("HOME=/home/ines.", "HOME=/home/[user]."),
        ("/Users/Ines.Roth/x", "/Users/[user]/x"),
        ("/home/李雷/x", "/home/[user]/x"),
        ("/home/ubuntu/x on ubuntu", "/home/[user]/x on ubuntu"),
        ("/nfs/home2/ines/x /global/homes/i/ines/y", "/nfs/home2/[user]/x /global/homes/i/[user]/y"),
        ("/home/users/ines/x", "/home/users/[user]/x"),
        ("/home/ines@corp.example/x", "/home/[user]/x"),
        (r"C:\Users\Ines Roth\AppData", r"C:\Users\[user]\AppData"),
        (r"'C:\\Users\\ines\\x'", r"'C:\\Users\\[user]\\x'"),
        (r"\/home\/ines\/x", r"\/home\/[user]\/x"),
        ("file%3A%2Fhome%2Fines%2Fx", "file%3A%2Fhome%2F[user]%2Fx"),
        ("/home/ines is not writable/readable", "/home/[user] is not writable/readable"),
        ("cd ~ines/models", "cd ~[user]/models"),
        ("/tmp/torchinductor_ines/ab", "/tmp/torchinductor_[user]/ab"),
        ("USER=ines /data/ines_run.log by Ines", "USER=[user] /data/[user]_run.log by [user]"),
        ("ines@gpu-7:~/x$ ls", "[user]@[host]:~/x$ ls"),
        ("[ines@gpu-7 ~]$ ls", "[[user]@[host] ~]$ ls"),
        ("/home/max/x --max-model-len max_tokens", "/home/[user]/x --max-model-len max_tokens"),
        ("/home/ines/x --served-model-name=ines", "/home/[user]/x --served-model-name=[user]"),
        ("ask <i.roth+ml@mail.corp.example>.", "ask <[email]>."),
        ("to=i.roth%40corp.example&x", "to=[email]&x"),
        ("tcp://10.2.3.4:29500 and 192.168.0.17.", "tcp://[ip]:29500 and [ip]."),
        (r"failed\n10.2.3.4<4411>", r"failed\n[ip]<4411>"),
        ("node_10.2.3.4_8000", "node_[ip]_8000"),
        ("http%3A%2F%2F10.2.3.4", "http%3A%2F%2F[ip]"),
        ("ip-10-2-3-4.ec2.internal 10-2-3-4.ml.pod.cluster.local", "[host] [host]"),
        ("[2001:db8::7]:80 fe80::1%eth0 ::ffff:10.2.3.4", "[[ip]]:80 [ip]%eth0 ::ffff:[ip]"),
        ("addr:2001:db8:0:1:2:3:4:5:29500", "addr:[ip]:29500"),
        ("cut at ines.roth@corp.ex…", "cut at …"),
        ("cut at 10.2.3…", "cut at …"),
        ("…es.roth/models", "…/models"),
        # Of a path, only what is known to be harmless.
        ("/data/ines/model", "/data/[path]/model"),
        ("/scratch/ines/x by ines", "/scratch/[user]/x by [user]"),
        ("/mnt/user/ines/x", "/mnt/user/[user]/x"),
        ("/lustre/fs1/optics/ines/Qwen3-32B/config.json", "/lustre/[path]/Qwen3-32B/config.json"),
        ("/data/Ines Roth/model.", "/data/[path]/model."),
        ("/data/ines.roth and /data/ines.", "/data/[path] and /data/[path]."),
        ("/data/vllm/ines/run.py", "/data/vllm/[path]/run.py"),
        ("/p/ines/vllm/v1/pool/meta.py", "/p/[path]/vllm/v1/pool/meta.py"),
        (
            "/p/ines/lib/python3.12/site-packages/zmq/sugar/x.py",
            "/p/[path]/lib/python3.12/site-packages/zmq/sugar/x.py",
        ),
        (
            "-I/p/ines/include ../ines/x ines/run.py data/ines/x",
            "-I/p/[path]/include ../[path]/x [path]/run.py data/[path]/x",
        ),
        ("PATH=/p/ines/bin:/usr/bin -v /ines:/models", "PATH=/p/[path]/bin:/usr/bin -v /[path]:/models"),
        (r'{"m": "at\n\/data\/ines\/x"}', r'{"m": "at\n\/data\/[path]\/x"}'),
        (r"D:\optics\ines\a.gguf \\filer\ines\a.gguf", r"D:\[path]\a.gguf \\[path]\a.gguf"),
        ("file:///data/ines/x ${HOME}/ines/x", "file:///data/[path]/x ${HOME}/[path]/x"),
        ("s3://initech-ml/ines/Llama-3.1-8B", "s3://[host]/[path]/Llama-3.1-8B"),
        ("https://wiki.initech.io/ines/notes", "https://[host]/[path]"),
        # Prompts.
        ("cmpl-1: prompt: 'it\\'s, my: own', params: P(n=1)", "cmpl-1: prompt: '[prompt]', params: P(n=1)"),
        ("prompt_token_ids: [1, 22, 3], lora_request: None.", "prompt_token_ids: [prompt], lora_request: None."),
        ("Req(text='my own' ... 'words', input_ids=None)", "Req(text='[prompt]', input_ids=None)"),
        ("Req(text=['my', 'own'], rid=1)", "Req(text=[prompt], rid=1)"),
        ('[{"role": "user", "content": "my \\"own\\""}]', '[{"role": "user", "content": "[prompt]"}]'),
        (r'{"log": "{\"inputs\": \"mine\", \"n\": 1}"}', r'{"log": "{\"inputs\": \"[prompt]\", \"n\": 1}"}'),
        ('msg="chat request" prompt="my own" images=0', 'msg="chat request" prompt="[prompt]" images=0'),
        (
            "[type=int_type, input_value='mine', input_type=str]",
            "[type=int_type, input_value='[prompt]', input_type=str]",
        ),
        ("prompt: 'cut in the mid", "prompt: '[prompt]'"),
        ("router/src/server.rs:296: Input: my own", "router/src/server.rs:296: Input: [prompt]"),
        ('llama-cli -p "my own" -n 8', "llama-cli -p '[prompt]' -n 8"),
    ],
)
def test_what_names_a_person_or_a_machine_is_hidden(text, expected):
    assert masked(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "--host 0.0.0.0 http://127.0.0.1:8000 [::1]:80",
        "http://localhost:30000 partial-json-parser>=0.2.1.1.post7 /usr/local/Ascend/nnal/atb/set_env.sh",
        "/sgl-workspace/sglang/python/sglang/srt/layers/moe/configs/triton_3_4_0/E=512,N=64.json",
        "driver 535.104.05, nvidia-cublas-cu12==12.4.5.8, TensorRT version 10.8.0.43, libcudnn.so.9.1.0.70",
        "nvidia-cudnn-cu12      9.1.0.70",
        "c10::Error c10::(anonymous namespace) std::bad_alloc at 09:14:01.123 on 0000:3b:00.0",
        "vllm/vllm-openai@sha256:ab12 memcpy@GLIBC_2.14 org/model@main a @ b.T",
        "/root/.cache/huggingface, ~/.cache, ~40 GB/s",
        "/root/.cache/huggingface/hub/models--Qwen--Qwen3-32B/snapshots/9216db5781bf/model-00001.safetensors",
        "/sgl-workspace/sglang/python/sglang/srt/managers/scheduler.py:12 /pytorch/aten/src/ATen/cuda/Blas.cpp:9",
        "/usr/lib/x86_64-linux-gnu/libcuda.so.1 /usr/local/cuda-12.4/compat /dev/shm /proc/sys/vm/max_map_count",
        '"POST /v1/chat/completions HTTP/1.1" meta-llama/Llama-3.1-8B 3 tokens/s mean/median/p99 </think> a[0]/total',
        "https://docs.vllm.ai/en/latest/usage/troubleshooting.html nvcr.io/nvidia/pytorch:25.01-py3",
        "[core.py:1839] [rank0]: NUMA node 0, node_rank=1, host = self.host, threading.local, Machine: x86_64",
        "Avg prompt throughput: 9.1, Processed prompts: 4%, prompt_logprobs=None, res.text='Forbidden'",
    ],
)
def test_what_a_maintainer_needs_stays(text):
    assert masked(text) == text


@pytest.mark.parametrize(
    "line",
    [
        "root@kestrel:/app# ls",
        "(env) ines@kestrel~ $ ls",
        "Connection closed by remote peer kestrel<54666>",
        "HOSTNAME=kestrel",
        "  host      : kestrel",
        "HTTPConnectionPool(host='kestrel', port=80)",
        "--master-addr kestrel",
        "init_method=tcp://kestrel:29500",
        "kestrel:71:90 [0] NCCL INFO Bootstrap",
        "[kestrel:71   :0:90] Caught signal 11",
        "The client socket has failed to connect to [kestrel]:29500",
        "srun: error: kestrel: task 0: Killed",
        "slurmstepd: error: *** JOB 7 ON kestrel CANCELLED AT",
        "Mar  2 09:14:01 kestrel kernel: NVRM",
        "Linux kestrel 5.15.0-91-generic #101",
        "Name:             kestrel",
        "Node:             kestrel/10.2.3.4",
        "[pod/kestrel/vllm] INFO",
        "kestrel   0/1   CrashLoopBackOff   4",
        "Successfully assigned ml/kestrel to other",
        "uid=1000(kestrel) gid=1000",
        "User: kestrel | Groups: video",
        "GITHUB_ACTOR=kestrel",
        "-rw-r--r-- 1 kestrel staff 12 a.bin",
    ],
)
def test_a_name_that_one_line_gives_away_is_hidden_in_all(line):
    assert "kestrel" not in masked(f"Kestrel_2 went down\\nkestrel\n{line}").lower()


@pytest.mark.parametrize(
    "name", ["chat-7d9c5bf64-x2k4p", "head.ml.svc.cluster.local", "n12.hpc.initech.edu", "gpu-7:29500"]
)
def test_some_hosts_are_known_by_their_shape(name):
    assert masked(f"lost {name} again").replace(":29500", "") == "lost [host] again"


def test_a_prompt_is_hidden_across_chunks_and_past_the_longest_line():
    chunks = [b"prompt: 'mine ", *[b"mine " * 200_000] * 2, b"mine'\nend"]
    assert b"".join(Mask({}).stream(chunks)) == b"prompt: '[prompt]'\nend"


def test_an_address_is_hidden_across_the_chunks_of_a_long_line():
    chunks = [b"a " * 5000 + b"10.2.", b"3.4 /home/in", b"es/x\nend"]
    assert b"".join(Mask({}).stream(chunks)).endswith(b"a [ip] /home/[user]/x\nend")


@pytest.mark.parametrize(
    "unit",
    ["a", "a.", "1.", "/", "\\", "a@", "2001:", "a-", "/home/", "1-", "a/", "text='", "host=", "/a ", "ssh ", "[a"],
)
def test_repetitive_text_takes_no_long_time(unit):
    start = time.process_time()
    masked("… @ " + unit * 50_000)
    assert time.process_time() - start < 3
