"""`make releases`, on tiny wheels from an index of our own."""

import io
import json
import os
import subprocess
import sys
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.rules.building import as_yaml, fix, rule
from tools.releases.drift import fix_drift, message_drift
from tools.releases.reader import read_release
from tools.releases.table import read_table, write_table
from triage.analysis.catalog.releases import Releases
from triage.analysis.rules import parse_rules

VLLM = {
    "vllm/__init__.py": "raise SystemExit('imported')",
    "vllm/config/cache.py": """
class CacheConfig:
    share: float = Field(default=0.9, gt=0)
    room: float | None = None
    def resolved_room(self):
        if self.room:
            return self.room
        return 1.0
""",
    "vllm/engine/arg_utils.py": """
class EngineArgs:
    share: float = CacheConfig.share
    room: float | None = get_field(CacheConfig, "room")
    eager: bool = False
    def add_cli_args(parser):
        parser.add_argument("--share", "-s", **kwargs["share"])
        parser.add_argument("--room", **kwargs["room"])
        parser.add_argument("--eager", **kwargs["eager"])
""",
    "vllm/envs.py": "removed_environment_variables = {'VLLM_OLD': ''}\nenvironment_variables = {'VLLM_NEW': 1}",
    "vllm/model_executor/models/registry.py": "_TEXT_MODELS = {'Heron': 1}\n_PREVIOUSLY_SUPPORTED_MODELS = {'Dodo': 1}",
    "vllm-1.dist-info/METADATA": "Name: vllm\nRequires-Dist: Gear_Box<3,>=2\nRequires-Dist: unpinned\n"
    "Requires-Dist: mac==1; sys_platform == 'darwin'\nRequires-Dist: dev==1; extra == 'test'\n",
}
SGLANG = {
    "sglang/srt/arg_groups/fields/all.py": """
class Fields:
    tp_size: A[int, Arg(help="", aliases=["--tensor-size"])] = 1
    quiet: A[bool, "Help."] = False
    hidden: A[bool, Arg(no_cli=True)] = False
""",
    "sglang/srt/server_args.py": """
REMOVED_FLAGS = {"--slow": "use --speed low", "--idle": "it had no effect"}
parser.add_argument("--size", action=DeprecatedAliasStoreAction, new_flag="--tp-size", dest="tp_size", type=int)
parser.add_argument("--moe", action=DeprecatedAction, help="Deprecated. Set `--backend` to 'deep' instead.")
""",
    "sglang/srt/environ.py": "class Envs:\n    SGLANG_NEW = EnvBool(True)\nREMOVED_ENVS = {'SGLANG_OLD': ''}",
    "sglang/srt/models/heron.py": "os.getenv('SGL_WADE')\nEntryClass = [\n    Heron,  # Or Egret\n    HeronMoe,\n]",
    "sglang-1.dist-info/METADATA": "Name: sglang\nRequires-Dist: gear==2; extra == 'srt'\n",
}


def test_vllms_layout():
    facts = read_release(VLLM)
    assert facts["flags"] == {
        "share": {"default": 0.9, "aliases": ["-s"]}, "room": {"default": 1.0}, "eager": {"switch": True},
    }  # fmt: skip
    assert (facts["variables"], facts["architectures"]) == ({"VLLM_NEW": True}, {"Heron": True})
    assert facts["pins"] == {"gear-box": ">=2,<3"}


def test_sglangs_layout():
    facts = read_release(SGLANG)
    assert facts["flags"] == {
        "tp_size": {"default": 1, "aliases": ["--tensor-size"]}, "quiet": {"switch": True}, "size": {},
    }  # fmt: skip
    assert facts["successors"] == {"slow": "--speed low", "size": "--tp-size {}", "moe": "--backend deep"}
    assert set(facts["fields"]) == {"tp_size", "quiet", "hidden"}
    assert (set(facts["variables"]), set(facts["architectures"])) == ({"SGLANG_NEW", "SGL_WADE"}, {"Heron", "HeronMoe"})
    assert facts["pins"] == {"gear": "==2"}


def test_the_table_keeps_changes_and_a_renamed_flag_that_is_still_taken(tmp_path):
    flags = {"0.9.0": {"old": {}, "gone": {}}, "0.10.0": {"new": {"aliases": ["--old"]}}, "0.11.0": {"new": {}}}
    path, dates = tmp_path / "a.json", dict.fromkeys(flags, "2026-01-02")
    write_table(path, {version: read_release(VLLM) | {"flags": each} for version, each in flags.items()}, dates)
    written = path.read_text()
    releases = Releases(json.loads(written))
    assert [releases.range_of("flags", name) for name in ("old", "gone", "new")] == ["<0.11.0", "<0.10.0", ">=0.10.0"]
    write_table(path, *read_table(path))
    assert path.read_text() == written


@pytest.mark.parametrize(
    ("pattern", "now", "drift"),
    [
        ("the valve is stuck", 'raise Error("The valve "\n    "is stuck")', []),
        ("the valve is stuck", 'raise Error("The valve has jammed")', ["is gone, for the rule valve"]),
        ("the valve is stuck|valve has jammed", 'raise Error("The valve has jammed")', []),
        ("the valve is stuck", 'logger.debug(\n    "The valve is stuck")', ["is DEBUG now, for the rule valve"]),
        ("words of another program", "", []),
    ],
)
def test_drift_of_a_message(pattern, now, drift):
    rules = parse_rules(as_yaml(rule(when={"engine": "vllm", "error": pattern})), "a.yaml")
    releases = [{"vllm/a.py": now}, {"vllm/a.py": 'logger.warning("The valve is stuck")'}]
    assert [fate for _, fate in message_drift("vllm", "0.36.0", rules, releases)] == drift


@pytest.mark.parametrize(
    ("fields", "count"),
    [
        ({"env": {"VLLM_USE_V1": 0}}, 1), ({"env": {"VLLM_USE_V1": 0}, "versions": "<0.11"}, 0),
        ({"text": "Lower --swap-space."}, 1), ({"text": "Lower --swap-space, before 0.18."}, 0),
        ({"set": {"enforce_eager": True}}, 0),
    ],
)  # fmt: skip
def test_drift_of_a_fix(fields, count):
    rules = parse_rules(as_yaml(rule(when={"engine": "vllm", "error": "valve"}, fixes=[fix(**fields)])), "a.yaml")
    assert len([*fix_drift("vllm", "0.36.0", rules)]) == count


class Index(BaseHTTPRequestHandler):
    def do_GET(self):
        wheels, name = self.server.wheels, self.path.strip("/").split("/")[-1]
        if name in wheels:
            first, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
            status, body = 206, wheels[name][first : last + 1]
        else:
            files = [
                {"filename": file, "url": f"/{file}", "size": len(data), "upload-time": "2026-03-04T05:06:07Z"}
                for file, data in wheels.items()
                if file.startswith(name)
            ]
            status, body = 200, json.dumps({"files": files}).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/vnd.pypi.simple.v1+json")
        self.end_headers()
        self.wfile.write(body)


def wheel_of(files):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for path, text in files.items():
            archive.writestr(path, text)
    return data.getvalue()


def test_the_command_reads_pips_index_and_stops_at_a_layout_that_it_does_not_know(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Index) as server:
        server.wheels = {
            "vllm-0.9.0-py3-none-any.whl": wheel_of(VLLM),
            "vllm-0.10.0rc1-py3-none-any.whl": b"",
            "sglang-0.5.0-py3-none-any.whl": wheel_of({"sglang-1.dist-info/METADATA": "Name: sglang"}),
        }
        threading.Thread(target=server.serve_forever, daemon=True).start()
        env = os.environ | {"PIP_INDEX_URL": f"http://127.0.0.1:{server.server_port}/simple"}
        command = [sys.executable, "-m", "tools.releases", "--tables", str(tmp_path)]
        done = subprocess.run(command, env=env, capture_output=True, text=True)
        server.shutdown()
    assert done.returncode == 1
    assert "sglang 0.5.0 shows no flags" in done.stderr
    assert read_table(tmp_path / "vllm.json") == ({"0.9.0": read_release(VLLM)}, {"0.9.0": "2026-03-04"})
    assert not (tmp_path / "sglang.json").exists()
