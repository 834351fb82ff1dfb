import sys
from pathlib import Path

import click
import httpx
from packaging.version import Version

from tools.releases.drift import fix_drift, message_drift, unreviewed
from tools.releases.index import Index, IndexProblem
from tools.releases.reader import read_release
from tools.releases.table import read_table, write_table
from triage.analysis.catalog import PROFILES
from triage.analysis.rules import load_rules
from triage.resources import resource_dir

_FIRST = {"vllm": Version("0.3"), "sglang": Version("0.3")}
_COMPARED = 8  # The newest release's words are compared with those of every eighth before it.


@click.command()
@click.option("--again", is_flag=True, help="Read the releases that the tables have, too.")
@click.option(
    "--tables", type=click.Path(file_okay=False, exists=True, path_type=Path), help="Another folder to write."
)
def main(again: bool, tables: Path | None) -> None:
    """Updates the tables of releases, and reports drift."""
    index, drift = Index(), []
    try:
        for engine, first in _FIRST.items():
            path = (tables or resource_dir("fixtures", "releases")) / f"{engine}.json"
            wheels = {v: each for v, each in index.wheels(PROFILES[engine].package).items() if Version(v) >= first}
            releases, dates = read_table(path)
            for version, wheel in wheels.items():
                if again or version not in releases:
                    click.echo(f"Reading {engine} {version}", err=True)
                    releases[version], dates[version] = read_release(index.read(wheel)), wheel.date
                    if empty := [part for part in ("flags", "architectures", "pins") if not releases[version][part]]:
                        raise click.ClickException(f"{engine} {version} shows no {empty[0]}: its layout has changed")
            write_table(path, releases, dates)
            compared = list(wheels)[::-_COMPARED]
            rules, newest = load_rules().rules, compared[0]
            found = [*message_drift(engine, newest, rules, (index.read(wheels[version]) for version in compared))]
            drift += unreviewed(engine, [*fix_drift(engine, newest, rules), *found])
    except (httpx.HTTPError, IndexProblem) as error:
        raise click.ClickException(str(error)) from error
    click.echo("\n".join(drift) or "No drift.")
    sys.exit(bool(drift))


main()
