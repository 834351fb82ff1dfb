"""The `--format` and `--rules` options, and printing a result in the chosen format."""

import os
import shutil
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TextIO

import click

from triage.cli.exits import BAD_INPUT, FAILURE, NO_FAILURE, OUR_FAULT, say
from triage.formats.github import render_annotations, render_outputs
from triage.formats.json import render_json
from triage.formats.markdown import render_result
from triage.formats.result import Result, Unread
from triage.formats.terminal import render_text

format_option = click.option(
    "--format",
    "format_name",
    type=click.Choice(["text", "json", "markdown", "junit", "github", "brief"]),
    default="text",
    show_default=True,
    help="How to print the diagnosis.",
)
rules_option = click.option(
    "--rules",
    "rule_folders",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    multiple=True,
    metavar="DIR",
    help="Add the rules in this folder. Repeatable.",
)


def wants_colour(stream: TextIO) -> bool:
    if os.environ.get("NO_COLOR"):
        return False
    return bool(os.environ.get("FORCE_COLOR")) or (stream.isatty() and os.environ.get("TERM") != "dumb")


def width_of(stream: TextIO) -> int | None:
    """None when piped: a sentence that stays on one line can be found with grep."""
    return min(shutil.get_terminal_size().columns, 110) if stream.isatty() else None


def exit_code(result: Result | Unread) -> int:
    if isinstance(result, Unread):
        return OUR_FAULT if result.our_fault else BAD_INPUT
    return FAILURE if result.diagnosis.outcome == "failed" else NO_FAILURE


def print_results(
    results: Iterable[Result | Unread], format_name: str, *, each: bool = False, stream: TextIO | None = None
) -> int:
    """Print each result as it arrives (JUnit is one document, so it waits). Returns the gravest exit code."""
    stream = stream or sys.stdout
    if format_name == "junit":
        from triage.formats.junit import render_junit  # The XML library is slow to import.

        cases = list(results)
        stream.write(render_junit(cases))
        stream.flush()
        return max(map(exit_code, cases))
    gravest = NO_FAILURE
    for index, result in enumerate(results):
        gravest = max(gravest, exit_code(result))
        if index and format_name != "json":
            stream.write("\n")
        stream.write(_render(result, format_name, each, stream))
        stream.flush()
        if format_name == "github":
            _append_for_runner("GITHUB_STEP_SUMMARY", "\n" + _render(result, "markdown", each, stream))
            if isinstance(result, Result) and not each:
                _append_for_runner("GITHUB_OUTPUT", render_outputs(result))
    return gravest


def _render(result: Result | Unread, format_name: str, each: bool, stream: TextIO) -> str:
    if format_name == "json":
        return render_json(result, one_line=each)
    if format_name == "markdown":
        return render_result(result, named=each)
    if format_name == "brief" and isinstance(result, Result) and result.brief:
        return result.brief
    text = render_text(result, named=each, colour=wants_colour(stream), width=width_of(stream))
    return text + render_annotations(result) if format_name == "github" else text


def _append_for_runner(variable: str, text: str) -> None:
    if path := os.environ.get(variable):
        try:
            with Path(path).open("a", encoding="utf-8") as file:
                file.write(text)
        except OSError as error:
            say(f"cannot write to {variable} ({path}): {error.strerror}.")
