import json
from collections import Counter
from pathlib import Path

import click

from benchmarks.accuracy.inputs import LABEL, diagnose, files_of_case, incidents
from benchmarks.accuracy.scoring import marks
from benchmarks.accuracy.snapshot import answer_of, differences

_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command()
@click.argument("folders", nargs=-1, required=True, type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--save", type=_FILE, help="Store a snapshot of every diagnosis in this file.")
@click.option("--against", type=_FILE, help="Print the diagnoses that differ from this snapshot; exit with 1 if any.")
def main(folders: tuple[Path, ...], save: Path | None, against: Path | None) -> None:
    """Score the labelled cases under FOLDERS, or compare all their logs with a snapshot."""
    if not (save or against):
        _score(folders)
        return
    old = json.loads(against.read_text()) if against else {}
    new = {name: answer_of(diagnose(files)) for folder in folders for name, files in incidents(folder)}
    if save:
        save.write_text(json.dumps(new))
    if against:
        shared = [name for name in new if name in old]
        differing = [name for name in shared if new[name] != old[name]]
        for name in differing:
            print(name, *(f"  {field}: {change}" for field, change in differences(old[name], new[name])), sep="\n")
        print(f"{len(differing)} of {len(shared)} differ; {len(new) - len(shared)} are not in the snapshot.")
        raise SystemExit(bool(differing))


def _score(folders: tuple[Path, ...]) -> None:
    asked: Counter[str] = Counter()
    right: Counter[str] = Counter()
    for label in sorted(path for folder in folders for path in folder.rglob(LABEL)):
        if not (diagnosis := diagnose(files_of_case(label.parent))):
            raise click.ClickException(f"{label.parent} holds no readable log.")
        for figure, is_right, answer in marks(json.loads(label.read_bytes()), diagnosis):
            asked[figure] += 1
            right[figure] += is_right
            if not is_right:
                print(f"{label.parent.name}: {figure}: {' '.join(str(answer).split())[:160]}")
    if not asked:
        raise click.ClickException(f"No folder has an {LABEL}.")
    print(", ".join(f"{figure} {right[figure]}/{asked[figure]}" for figure in sorted(asked)))


main()
