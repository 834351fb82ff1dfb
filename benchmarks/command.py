"""The rows of `triage analyze`, in CPU time of the whole process."""

import json
import shutil
import sys
import tempfile
from functools import partial
from itertools import count, islice
from pathlib import Path

import yaml

from benchmarks.logs import FAULT, FLOODS, MB, ROUTINE, small_log
from benchmarks.workbench import ROOT, TRIAGE, Cost, Workbench, judged, medians, row, table
from triage.analysis.rules import load_rules

ANALYZE = [*TRIAGE, "analyze"]
_DRAIN_BYTES = 10 * MB  # Its speed is steady, and a whole log would take it minutes.


def analyze(bench: Workbench, log: Path, **env: object) -> Cost:
    """A quick wrong answer is worth nothing, so the crash must be in it."""
    cost = bench.run(*ANALYZE, "--format", "json", log, **env)
    if not any(FAULT in event["summary"] for event in json.loads(cost.output)["events"]):
        raise SystemExit(f"The crash in {log} was not found.")
    return cost


def _seconds(bench: Workbench, log: Path, **env: object) -> float:
    return analyze(bench, log, **env).seconds


def _ripgrep(bench: Workbench, *logs: Path) -> float:
    literals = bench.scratch / "literals"
    if not literals.exists():
        literals.write_text("\n".join(sorted({text for rule in load_rules().entries.values() for text in rule.needs})))
    # The index holds the literals in lower case, and the rules are tried whatever the case.
    return bench.run("rg", "--no-config", "--count", "--text", "-i", "-F", "-f", literals, *logs).seconds


def _drain(bench: Workbench, log: Path) -> float:
    """Its time for the whole log at the rate of the start, without Python's start-up or the reading."""
    size = min(log.stat().st_size, _DRAIN_BYTES)
    seconds = float(bench.run(bench.peers_python, ROOT / "benchmarks/drain.py", log, size).output)
    return seconds * log.stat().st_size / size


def _against_peers(title: str, size: int, ours: float, drain: float, ripgrep: float) -> None:
    speeds = (f"{size / MB / seconds:.0f}" for seconds in (ours, drain, ripgrep))
    gain, loss = drain / ours, ours / ripgrep
    row(title, *speeds, judged(f"{gain:.1f}", gain >= 3), judged(f"{loss:.1f}", loss <= 6))


_PEER_COLUMNS = ("Log", "MB/s", "Drain3", "ripgrep", "Speed ÷ Drain3's (≥ 3)", "Time ÷ ripgrep's (≤ 6)")


def routine(bench: Workbench) -> None:
    table("200 MB of routine lines", *_PEER_COLUMNS)
    for name, kind in ROUTINE.items():
        log = bench.log(name, 200)
        measures = (partial(measure, bench, log) for measure in (_seconds, _drain, _ripgrep))
        _against_peers(kind.title, log.stat().st_size, *medians(3, *measures))


def real_logs(bench: Workbench, folder: Path) -> None:
    logs = sorted(path for path in folder.rglob("*") if path.suffix in (".log", ".out", ".err"))
    size = sum(log.stat().st_size for log in logs)
    table(f"{len(logs)} real logs, {size / MB:.1f} MB", *_PEER_COLUMNS)
    ours, drain, ripgrep = medians(
        3,
        lambda: bench.run(*ANALYZE, "--each", "--format", "json", *logs).seconds,
        lambda: sum(_drain(bench, log) for log in logs),
        partial(_ripgrep, bench, *logs),
    )
    _against_peers("All", size, ours, drain, ripgrep)
    print(f"\n{ours:.2f} s in all, against Drain3's {drain:.2f} s.")


def crash_loop(bench: Workbench) -> None:
    table("A crash loop", *_PEER_COLUMNS)
    run = (ROOT / "fixtures/logs/vllm/kv-cache-too-small.log").read_bytes()
    log = bench.scratch / "loop.log"
    log.write_bytes(run * (bench.scaled(18 * MB) // len(run) + 1))

    def ours() -> float:
        cost = bench.run(*ANALYZE, "--format", "json", log)
        if json.loads(cost.output)["outcome"] != "failed":
            raise SystemExit("The crash in the loop was not found.")
        return cost.seconds

    seconds = medians(3, ours, partial(_drain, bench, log), partial(_ripgrep, bench, log))
    _against_peers("18 MB of vLLM", log.stat().st_size, *seconds)


def floods(bench: Workbench) -> None:
    table("50 MB floods", "Log", "MB/s", "Cost ÷ routine vLLM's (tracebacks: ≤ 8)")
    usual = bench.log("vllm", 200)
    for name, kind in FLOODS.items():
        log = bench.log(name, 50)
        flood, base = medians(
            3 if name == "tracebacks" else 1, *(partial(_seconds, bench, one) for one in (log, usual))
        )
        ratio = (flood / log.stat().st_size) / (base / usual.stat().st_size)
        speed = log.stat().st_size / MB / flood
        row(kind.title, f"{speed:.1f}", judged(f"{ratio:.1f}", ratio <= 8 or name != "tracebacks"))


def _product_with_rules(bench: Workbench, total: int) -> Path:
    """An even sample of the shipped rules, or all of them and then copies that look for other words."""
    copy = shutil.copytree(bench.product, bench.scratch / f"product-{total}")
    folder = copy / "triage/bundled/fixtures/rules"
    shipped = [
        rule for file in sorted(folder.rglob("*.yaml")) for rule in yaml.load(file.read_text(), yaml.CSafeLoader)
    ]
    rules = [shipped[index * len(shipped) // total] for index in range(total)] if total < len(shipped) else [*shipped]
    copies = (
        {**rule, "id": f"{rule['id']}-{turn}", "when": {**rule["when"], "error": f"variant {turn} of (?:{error})"}}
        for turn in count()
        for rule in shipped
        if isinstance(error := rule["when"].get("error"), str) and not error.startswith(("(?", "^"))
    )
    rules += islice(copies, total - len(rules))
    shutil.rmtree(folder)
    folder.mkdir()
    for start in range(0, total, 25):
        (folder / f"{start}.yaml").write_text(yaml.dump(rules[start : start + 25], Dumper=yaml.CSafeDumper))
    loaded = json.loads(bench.run(*TRIAGE, "rules", "list", "--format", "json", PYTHONPATH=copy).output)
    if len(loaded) != total:
        raise SystemExit(f"Only {len(loaded)} of {total} rules were loaded.")
    return copy


def _small_file(bench: Workbench) -> Path:
    path = bench.scratch / "small.log"
    path.write_bytes(small_log(0))
    return path


def rule_count(bench: Workbench) -> None:
    table("2,000 rules instead of 200", "Log", "200 rules", "2,000 rules", "Ratio (≤ 1.3)")
    products = [_product_with_rules(bench, total) for total in (200, 2000)]
    for title, log, rounds in (("20 KB", _small_file(bench), 11), ("200 MB", bench.log("vllm", 200), 3)):
        few, many = medians(rounds, *(partial(_seconds, bench, log, PYTHONPATH=product) for product in products))
        row(title, f"{few:.2f} s", f"{many:.2f} s", judged(f"{many / few:.2f}", many / few <= 1.3))


def growth(bench: Workbench) -> None:
    table("Ten times the log", "Log", "100 MB", "1 GB", "Ratio (≤ 11)", "Peak memory (< 200 MB)")
    for title, one_line in (("SGLang", False), ("The same as one line", True)):
        small, large = (analyze(bench, bench.log("sglang", size, one_line=one_line)) for size in (100, 1000))
        ratio = large.seconds / small.seconds
        memory = judged(f"{large.megabytes:.0f} MB", large.megabytes < 200)
        row(title, f"{small.seconds:.1f} s", f"{large.seconds:.1f} s", judged(f"{ratio:.1f}", ratio <= 11), memory)


def start_up(bench: Workbench) -> None:
    table("A 20 KB log, whole process", "Case", "CPU time", "÷ importing Django and Celery (≤ 1.5)")
    log = _small_file(bench)
    checkout = shutil.copytree(
        bench.product, bench.scratch / "without-indexes", ignore=shutil.ignore_patterns("indexes")
    )

    def first_run(**env: object) -> float:
        return bench.run(*ANALYZE, log, XDG_CACHE_HOME=tempfile.mkdtemp(dir=bench.scratch), **env).seconds

    base, installed, unindexed = medians(
        7,
        lambda: bench.run(sys.executable, "-c", "import django.db.models, celery.app.base").seconds,
        first_run,
        partial(first_run, PYTHONPATH=checkout),
    )
    row('`python -c "import django.db.models, celery.app.base"`', f"{base:.2f} s", "1")
    row(
        "Installed, from its first run on",
        f"{installed:.2f} s",
        judged(f"{installed / base:.2f}", installed <= 1.5 * base),
    )
    row("In a checkout, once after a rule has changed", f"{unindexed:.2f} s", f"{unindexed / base:.1f}")
