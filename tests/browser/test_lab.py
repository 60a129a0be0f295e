import httpx2
import pytest
from playwright.sync_api import expect

from tests.answers.lesson_02 import ANSWERS


def test_the_lab_needs_its_token(lab):
    files = lab.split("/lab")[0] + "/api/contents/notebooks"
    assert httpx2.get(files).status_code == 403
    assert "00_start_here" in httpx2.get(files, params={"token": lab.split("token=")[1]}).text


def test_the_env_file_can_be_made_and_seen_from_the_lab(lab):
    files, token = lab.split("/lab")[0] + "/api/contents", {"token": lab.split("token=")[1]}
    empty = {"type": "file", "format": "text", "content": ""}
    assert httpx2.put(f"{files}/.env", params=token, json=empty).is_success
    names = [entry["name"] for entry in httpx2.get(files, params=token).json()["content"]]
    assert [name for name in names if name.startswith(".")] == [".env"]


@pytest.mark.browser
def test_it_opens_on_the_start_page_whose_quiz_works_by_keyboard(open_notebook):
    notebook = open_notebook()
    page = notebook.page
    expect(page.get_by_role("heading", name="Start here")).to_be_visible()
    notebook.run_all()
    expect(notebook.cell("def count_letter").locator("table")).to_contain_text("returns")
    reason = page.get_by_text("the model was told the result").last
    expect(reason).to_be_hidden()
    page.locator("summary", has_text="The Python function we").press("Space")
    expect(reason).to_be_visible()


@pytest.mark.browser
def test_the_playground(open_notebook):
    notebook = open_notebook("notebooks/01_single_tool.ipynb")
    notebook.run_all()
    view = notebook.cell("Playground(delivery_days")
    view.get_by_label("Prompt").fill("How many days does <b>delivery</b> to Nairobi take?")
    view.get_by_label("Provider").select_option("OpenAI Responses")
    view.get_by_role("button", name="Send").click()
    expect(view.locator("table")).to_contain_text('delivery_days {"city": "Nairobi"')
    expect(view.locator("table")).to_contain_text("<b>delivery</b>")
    expect(view.locator("table")).to_contain_text("call_01")
    view.get_by_label("Schema").fill("{oops")
    view.get_by_role("button", name="Send").press("Enter")
    expect(view).to_contain_text("not valid JSON")
    view.get_by_label("Strict").select_option("on, with the schema converted")
    view.get_by_label("Schema").fill('{"type": "object", "properties": {"guests": "integer"}}')
    view.get_by_label("Prompt").press("Enter")
    expect(view).to_contain_text("not a valid JSON Schema")
    view.get_by_label("Schema").fill('{"type": "object", "properties": {}}')
    view.get_by_label("Prompt").fill("Sent with Enter")
    view.get_by_label("Prompt").press("Enter")
    expect(view.locator("table")).to_contain_text("Sent with Enter")
    view.get_by_label("Fault").select_option("overloaded")  # No stale result: it is sent at once.
    expect(view).to_contain_text("overloaded")
    expect(view.locator("table")).to_have_count(0)

    cells = notebook.page.locator(".jp-CodeCell").count()
    for control in (view.get_by_label("Provider"), view.get_by_role("button", name="Send")):
        for key in ("r", "m", "a", "ArrowDown"):
            control.press(key)
            expect(control).to_be_focused()
    expect(notebook.page.locator(".jp-CodeCell")).to_have_count(cells)

    notebook.save()
    notebook.command("Kernel", "kernelmenu:restart")
    notebook.page.get_by_role("button", name="Confirm Kernel Restart").click()
    expect(view.get_by_role("button", name="Send")).to_be_hidden()
    notebook.page.reload()
    expect(view).to_contain_text("This is a still picture")
    expect(notebook.page.get_by_text("Error displaying widget")).to_have_count(0)


@pytest.mark.browser
def test_being_the_model_the_stepper_and_the_chart(open_notebook):
    notebook = open_notebook("notebooks/02_agentic_loop.ipynb")
    notebook.run_all()
    view = notebook.cell("BeTheModel(QUESTION")
    view.get_by_label("Tool", exact=True).select_option("get_weather")
    expect(view.get_by_label("Arguments")).to_have_value('{"city": null}')
    view.get_by_label("Arguments").fill('{"city": "Oslo"}')
    ask = view.get_by_role("button", name="Ask for the tool")
    ask.evaluate("button => button.scrollIntoView({block: 'center'})")
    ask.click()
    expect(view.get_by_text('"sky": "snow"').last).to_be_in_viewport()
    view.get_by_label("Answer").fill("Wrap up warm.")
    view.get_by_role("button", name="Give the answer").click()
    expect(view.locator("table")).to_contain_text("stops (done)")

    view = notebook.cell("Stepper(mock")
    view.get_by_role("button", name="Next").press("Enter")
    expect(view).to_contain_text("Reply 2: HTTP 200")
    view.get_by_role("button", name="Back").click()
    expect(view).to_contain_text("Request 2: POST /v1/messages")
    expect(notebook.cell("TokenChart(run").locator("tr")).to_have_count(14)


@pytest.mark.browser
def test_the_timeline(open_notebook):
    notebook = open_notebook("notebooks/04_parallel_calls.ipynb")
    notebook.run_all()
    expect(notebook.cell("max_workers=8").locator("table")).to_contain_text("0–0.9 s")
    notebook.run("labkit.setup(", "await ask_carrier(1043)")  # It ends by itself.
    expect(notebook.cell("await ask_carrier(1043)").locator(".jp-OutputArea")).to_contain_text(
        "heard"
    )


@pytest.mark.browser
def test_a_denied_refund_changes_nothing(open_notebook):
    notebook = open_notebook("notebooks/13_permissions.ipynb")
    notebook.run_all()
    view = notebook.cell("Approval(agent")
    notebook.run("Approval(agent")
    view.get_by_role("button", name="Deny").click()
    expect(view).to_contain_text("Nothing in the shop has changed")
    notebook.run("Approval(agent")
    view.get_by_role("button", name="Approve").click()
    expect(view).to_contain_text('"euros": 10')
    expect(view).to_contain_text("refunds")


@pytest.mark.browser
def test_the_cases_open_as_text(open_notebook):
    page = open_notebook("notebooks/17_testing_and_evals.ipynb").page
    page.get_by_role("link", name="evals/shop_cases.jsonl").click()
    expect(page.locator(".jp-FileEditor")).to_contain_text("Where is order 1042?")


@pytest.mark.browser
def test_the_world_diff_and_approval(open_notebook):
    notebook = open_notebook("notebooks/06_security_attacks.ipynb")
    notebook.run_all()
    expect(notebook.cell("agent.resume(run").locator("table")).to_contain_text("cancelled")
    view = notebook.cell("Approval(agent")
    view.get_by_role("button", name="Deny").press("Enter")
    expect(view).to_contain_text("not approved")
    expect(view).to_contain_text("Nothing in the shop has changed")
    notebook.run("Approval(agent")
    view.get_by_role("button", name="Approve").click()
    expect(view).to_contain_text('"status": "cancelled"')


@pytest.mark.browser
def test_a_double_click_approves_one_call_even_after_run_all(open_notebook):
    notebook = open_notebook("notebooks/05_mcp.ipynb")
    notebook.run_all()
    two = 'Approval(agent, agent.run("Write off LAMP-1 and TENT-2 as damaged"))'
    view = notebook.run("Approval(agent", two)
    expect(view).to_contain_text("Write off LAMP-1 and TENT-2")
    view.get_by_role("button", name="Approve").click()
    notebook.page.wait_for_timeout(300)
    notebook.page.mouse.down()
    notebook.page.mouse.up()
    view.get_by_role("button", name="Deny").click()
    expect(view).to_contain_text("not approved")
    expect(view).to_contain_text("returns")


@pytest.mark.browser
def test_an_exercise_goes_from_failing_through_a_hint_to_passing(open_notebook):
    notebook = open_notebook("exercises/02_agentic_loop.ipynb")
    check = 'check("next_move")'
    expect(notebook.run("labkit.setup()")).to_contain_text("Mock mode")
    notebook.run("def next_move")
    expect(notebook.run(check)).to_contain_text("not started")
    notebook.run("def next_move", 'def next_move(reason): return "run"')
    expect(notebook.run(check)).to_contain_text("0 of 4 points")
    expect(notebook.run(check, f'{check}; hint("next_move")')).to_contain_text("Hint 1 of")
    notebook.run("def next_move", ANSWERS["next_move"].right)
    expect(notebook.run(check, check)).to_contain_text("4 of 4 points")
    notebook.save()

    start = open_notebook("notebooks/00_start_here.ipynb")
    start.command("Kernel", "kernelmenu:restart")
    start.page.get_by_role("button", name="Confirm Kernel Restart").click()
    expect(start.page.get_by_text("(ipykernel) | Idle")).to_be_visible()
    start.run("labkit.progress()")  # By itself, as a learner who comes back would run it.
    expect(start.cell("labkit.progress()").locator("tr", has_text="agentic")).to_contain_text(
        "1 of 6"
    )
