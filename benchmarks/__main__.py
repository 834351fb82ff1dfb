"""Prints the tables of docs/performance.md."""

import os
import platform
import shutil
import tempfile
from contextlib import ExitStack
from pathlib import Path

import click

from benchmarks import command, pages, uploads
from benchmarks.workbench import Workbench
from triage.analysis.rules import load_rules

ROWS = {
    "routine": command.routine,
    "loop": command.crash_loop,
    "floods": command.floods,
    "rules": command.rule_count,
    "growth": command.growth,
    "start-up": command.start_up,
    "latency": uploads.latency,
    "burst": uploads.burst,
    "pages": pages.pages,
    "huge": pages.huge_log,
}
_FOLDER = click.Path(file_okay=False, resolve_path=True, path_type=Path)


@click.command()
@click.argument("rows", nargs=-1, type=click.Choice(list(ROWS)))
@click.option("--keep", type=_FOLDER, help="Keep the generated logs in this folder, for the next run.")
@click.option("--logs", type=_FOLDER, help="Also measure the .log, .out and .err files under this folder.")
@click.option("--scale", default=1.0, help="Multiplies every size and count; 0.02 tries the benchmarks out.")
def main(rows: tuple[str, ...], keep: Path | None, logs: Path | None, scale: float) -> None:
    """Measure these ROWS, or all. Needs Linux, 10 GB of disk, ripgrep, Redis, PostgreSQL and Chromium."""
    if (logs or {"routine", "loop"} & set(rows or ROWS)) and not shutil.which("rg"):
        raise click.ClickException("ripgrep (rg) is not installed.")
    print(f"{os.cpu_count()} cores, Python {platform.python_version()}, {len(load_rules())} rules, scale {scale:g}")
    with ExitStack() as stack:
        bench = Workbench(keep or Path(stack.enter_context(tempfile.TemporaryDirectory())), scale)
        stack.callback(shutil.rmtree, bench.scratch)
        for name in rows or ROWS:
            ROWS[name](bench)
        if logs:
            command.real_logs(bench, logs)


main()
