import json
import re
import unicodedata
from dataclasses import replace
from urllib.parse import unquote
from xml.etree import ElementTree

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from tests.cli.diagnoses import failed_with, healthy
from triage.analysis.changes import Change
from triage.formats.github import render_annotations, render_outputs
from triage.formats.json import render_json
from triage.formats.junit import render_junit
from triage.formats.markdown import render_result
from triage.formats.result import Result, Unread
from triage.formats.terminal import render_text

PIECES = [
    *("`", "``", "```", "~~~", "\n", "\r", "\n\n", " ", "    ", "\t", "\\", "|", "*", "_", "# ", "- ", "1. ",),
    *("<script>", "</failure>", "]]>", "<!--", "&lt;", "![a](https://example.org/a.png)", "[a]: b", "(", ")"),
    *("::error::x", "::stop-commands::x", "##[add-mask]x", "##vso[task.x]", "#", ":", ",", "%0A", "%"),
    *("> ", "---", '"', "word"),
    *("\x1b[2J", "\x1b]52;c;eA==\x07", "\x9b", "\x00", "\x08", "\x7f", "\x85", "\u2028", "\u202e", "\udc80", "\uffff"),
]  # fmt: skip
RENDERERS = {
    "text": render_text,
    "wrapped": lambda result: render_text(result, named=True, width=30),
    "json": render_json,
    "markdown": lambda result: render_result(result, named=True),
    "junit": lambda result: render_junit([result]),
}


def hostile_text(test):
    texts = st.lists(st.sampled_from(PIECES), max_size=8).map(lambda pieces: "".join(pieces) + "x")
    return settings(max_examples=150, derandomize=True, deadline=None)(example("".join(PIECES))(given(texts)(test)))


def result_with(text):
    return Result(text, failed_with(text), f"https://example.org/{text}", [Change("args", text, text, [text])])


def assert_inert(output):
    assert not [char for char in output if unicodedata.category(char) in ("Cc", "Cs", "Zl") and char not in "\n\t"]
    assert "\u202e" not in output
    assert "##[" not in output and "##vso[" not in output


@hostile_text
def test_no_format_lets_text_reach_the_terminal_or_the_runner(text):
    for render in RENDERERS.values():
        for result in (result_with(text), Unread(text, text)):
            output = render(result)
            assert_inert(output)
            assert not [line for line in output.split("\n") if line.lstrip().startswith("::")]


@hostile_text
def test_the_only_escape_codes_are_our_colours(text):
    assert_inert(re.sub(r"\x1b\[[\d;]+m", "", render_text(result_with(text), colour=True, width=60)))


@hostile_text
def test_text_cannot_change_the_structure_of_the_markdown(text):
    def structure(result):
        blocks = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(render_result(result, named=True))
        tokens = [token for block in blocks for token in (block, *(block.children or ()))]
        return [token.type for token in tokens if token.type not in ("text", "code_inline")]

    assert structure(result_with(text)) == structure(result_with("plain"))


@hostile_text
def test_text_cannot_change_the_structure_of_the_xml(text):
    root = ElementTree.fromstring(render_junit([result_with(text)]))
    assert [node.tag for node in root.iter()] == ["testsuites", "testsuite", "testcase", "failure"]


@hostile_text
def test_annotations_are_one_line_each_with_one_property(text):
    output = render_annotations(result_with(text))
    assert_inert(output)
    assert re.fullmatch(r"::error title=[^:,\n]*::.*\n::warning title=[^:,\n]*::.*\n", output)
    assert re.fullmatch(r"outcome=failed\naction=change-config\nurl=.*\n", render_outputs(result_with(text)))


@hostile_text
def test_json_loses_nothing(text):
    assert json.loads(render_json(Result("log", failed_with(text)))) == failed_with(text).to_dict() | {"opinion": None}


def test_an_annotation_decodes_to_the_cause():
    message = render_annotations(Result("log", failed_with("100%0A of\nit"))).split("\n")[0].split("::")[2]
    assert unquote(message).startswith("ValueError: 100%0A of\nit")


@pytest.mark.parametrize("render", [each for each in (*RENDERERS.values(), render_annotations) if each != render_json])
def test_every_format_for_people_shows_the_changes_and_the_link(render):
    output = render(Result("log", failed_with("boom"), "https://example.org/r/1", [Change("args", "tp_size", 22, 44)]))
    assert all(word in output for word in ("boom", "https://example.org/r/1", "tp_size", "22", "44"))


@pytest.mark.parametrize("render", [render_text, render_result, render_annotations])
def test_a_similar_issue_is_never_given_as_the_fix(render):
    diagnosis = replace(failed_with("boom", confidence="low"), warnings=[])
    assert "documented" not in render(Result("log", diagnosis))
    assert "documented" in render(Result("log", replace(failed_with("boom"), warnings=[])))


def test_junit_counts_each_outcome():
    results = [Result("a", failed_with("x")), Result("b", healthy()), Result("c", healthy(outcome="inconclusive"))]
    suite = ElementTree.fromstring(render_junit([*results, Unread("d", "empty")])).find("testsuite")
    assert [suite.get(name) for name in ("tests", "failures", "errors", "skipped")] == ["4", "1", "1", "1"]
    assert [case[0].tag for case in suite] == ["failure", "system-out", "skipped", "error"]


def test_prose_wraps_to_the_terminal_but_commands_stay_whole():
    text = " ".join(["word"] * 30)
    lines = render_text(Result("log", replace(failed_with(text), warnings=[], events=[])), width=60).splitlines()
    assert f"     $ vllm serve {text}" in lines
    assert max(len(line) for line in lines if line.startswith(("  |", "  1.", "  -"))) <= 60


def test_a_rank_that_names_its_process_is_said_once():
    diagnosis = failed_with("boom")
    diagnosis.root_cause = replace(diagnosis.root_cause, process="rank 3", ranks=[3])
    assert render_text(Result("log", diagnosis), colour=False, width=None).count("rank 3") == 1
