import pytest
from playwright.sync_api import expect

from tests.capstone.service import started


@pytest.mark.browser
def test_an_order_is_there_once_after_a_kill(browser, tmp_path):
    page, requested = browser.new_page(), []
    page.on("request", lambda request: requested.append(request.url))
    orders = page.locator("#orders li")

    def settle():
        expect(page.get_by_text("…", exact=True)).to_have_count(0)

    def say(text):
        settle()
        page.get_by_label("Message").fill(text)
        page.keyboard.press("Enter")

    with started(tmp_path) as link:
        page.goto(link)
        expect(orders).to_have_count(3)
        say("<b>Two</b> head lamps to Oslo, please.")
        expect(page.locator(".offer")).to_contain_text("2 × Head lamp to Oslo, €49.00")
        expect(page.locator(".you")).to_contain_text("<b>Two</b>")
        page.get_by_role("button", name="Confirm order").dblclick()
        expect(orders).to_have_count(4)
        say("One mug to Lima")
        expect(page.get_by_role("button", name="Confirm order")).to_be_visible()
        settle()
    page.get_by_role("button", name="Confirm order").click()
    expect(page.get_by_text("The shop did not answer")).to_be_visible()

    base = link.split("/#")[0]
    with started(tmp_path, base.rpartition(":")[2]):
        page.reload()
        expect(orders.filter(has_text="Head lamp to Oslo")).to_have_count(1)
        page.get_by_role("button", name="Confirm order").click()  # The open offer is back too.
        expect(orders).to_have_count(5)
        expect(orders.first).to_contain_text("1047: 1 × Enamel mug to Lima")
    page.close()
    assert [url for url in requested if not url.startswith((base, "data:"))] == []
