"""In Chromium, against a real server and worker."""

from playwright.sync_api import expect

from tests.support.logs import crash_log, unknown_crash_log
from tests.support.model_server import answer, fix
from tests.support.waiting import wait_for

MARKUP = "<img src=/x onerror=alert(1)> https://a.example/x `rm -r x`"


def test_from_the_brief_to_a_rule(start_server, stand_in, visit, key, shell):
    visitor = visit(server := start_server(TRIAGE_MODEL_URL=stand_in.url, TRIAGE_MODEL="keeper", TRIAGE_MODEL_KEY=key))
    page, card = visitor.page, visitor.page.locator("#opinion")
    shorten = fix("Shorten the context.", ("set-flag", "--max-model-len", "4096"), ("set-flag", "--wake-keeper", ""))
    stand_in.says(answer(shorten, fix(MARKUP, ("install", "keeper-patch", "")), cause=f"A storm. {MARKUP}"))
    visitor.open("/options")
    page.get_by_label("Second opinions a day").fill("1")
    visitor.press("Save")

    stand_in.may_answer.clear()
    url = visitor.upload(unknown_crash_log())
    expect(card).to_contain_text("Waiting for the model")
    visitor.follow("Copy for an assistant")
    expect(page.get_by_role("link", name="Copied")).to_be_visible()
    brief = page.evaluate("navigator.clipboard.readText()")
    wait_for(lambda: stand_in.requests)
    assert "9| RuntimeError: the lighthouse keeper overslept" in brief and stand_in.requests[0].text.startswith(brief)

    visitor.upload(crash_log())  # The model holds up no analysis.
    page.goto(url)
    stand_in.may_answer.set()
    expect(card).to_contain_text(f"A storm. {MARKUP}")
    expect(card).to_contain_text("vLLM has no flag --wake-keeper")
    expect(card.locator(".snippet pre")).to_have_text(["--max-model-len 4096"])
    expect(card.locator("img, code, a[href*=example]")).to_have_count(0)

    shell.sign_in(server.url, server.token("harbour"))
    uploaded = shell.triage("upload", "-", "--wait", stdin=unknown_crash_log())
    assert uploaded.returncode == 1 and "Second opinion  from keeper" in uploaded.stdout

    page.get_by_role("link", name="Share", exact=True).click()
    expect(card).to_be_hidden()
    page.get_by_label("Include the model's opinion").check()
    expect(card).to_contain_text("A storm.")
    expect(card).to_be_visible()

    page.goto(url)
    card.get_by_role("button", name="This fixed it").first.click()
    expect(page.locator("textarea")).to_contain_text("max_model_len: 4096")
    assert len(stand_in.requests) == 1 and key not in server.output()
