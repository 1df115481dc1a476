"""End to end, in Chromium, with real recordings for a microphone."""

import http.client
import json
import os
from urllib.parse import urlsplit

import pytest
from conftest import needed
from playwright.sync_api import expect
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

import kanosa
from benchmarks.browser import childrens_story, chromium, running_studio
from kanosa.corpus import read_corpus
from kanosa.story.books import BUNDLED, opened, read_book
from kanosa.story.story import Branch, Keyword, Node, Story

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    needed(chromium(), "Chromium is not installed")
    with running_studio(tmp_path_factory.mktemp("studio")) as found:
        found.page.on("dialog", lambda dialog: dialog.accept())
        yield found


@pytest.fixture
def studio(running):
    """The page throws no error, and asks nothing of any other server."""
    faults = []
    running.page.on("pageerror", faults.append)
    own = (running.address, "blob:", "data:")
    running.page.on("request", lambda r: r.url.startswith(own) or faults.append(r.url))
    yield running
    assert not faults


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def picture(page, name):
    if folder := os.environ.get("KANOSA_SCREENSHOTS"):
        page.wait_for_timeout(600)
        page.screenshot(path=f"{folder}/{name}.png")


def test_three_words_are_taught_and_a_new_take_is_recognised(studio, shared):
    page, takes = studio.page, read_corpus(shared / "corpora/arabic/all.csv")
    words = {"right": "يمين", "open": "उघड", "stop": "stop"}
    said = {word: [r for r in takes if (r.speaker, r.text) == ("s01", word)] for word in words}
    studio.open("teach")
    picture(page, "teach-empty")
    page.get_by_label("New word").fill(", ".join(words.values()))
    page.keyboard.press("Enter")
    for word, shown in words.items():
        studio.will_hear(said[word][:3], gap=0.8)
        row = page.locator(".word", has=page.get_by_role("heading", name=shown))
        press(row, "Record")
        expect(row.locator(".wave")).to_have_count(3)
    press(page, "Train")
    expect(page.locator(".report")).to_contain_text("9 of 9 takes right")

    studio.will_hear(said["open"][4:], gap=0.5)
    press(page, "Listen")
    expect(page.locator(".heard")).to_have_text("उघड")
    picture(page, "teach")
    assert len(list(studio.folder.rglob("words/*/*"))) == 9  # What is only tried is not kept.
    press(page, "Keep as a take")
    expect(page.locator(".wave")).to_have_count(10)
    press(page, "Remove take 1.wav of stop, to redo it")
    expect(page.locator(".wave")).to_have_count(9)
    assert (studio.folder / "removed/words/stop/1.wav").exists()
    with page.expect_download() as download:
        page.get_by_text("Download the model").click()
    assert kanosa.load(download.value.path()).recognize(said["right"][4]).text == "يمين"


def test_sentences_of_a_text_are_read_into_a_corpus(studio, readings):
    page, prompt = studio.page, studio.page.locator(".prompt")
    corpus, name = studio.folder / "sentences/ml", "Asha &amp; co"

    def start_with(file, content):
        upload = {"name": file, "mimeType": "text/plain", "buffer": content}
        page.get_by_label("Text").set_input_files(upload)
        press(page, "Start")

    def read_aloud():
        studio.will_hear([readings[sentence := prompt.inner_text()]], gap=0.5)
        press(page, "Record")
        expect(page.locator(".reading").first).to_have_text(sentence)
        return sentence

    studio.open("teach")
    page.get_by_role("link", name="A language").click()
    page.get_by_label("Language code").fill("ml")
    page.get_by_label("Speaker").fill(name)
    start_with("<b>wide.txt", "\n".join(readings).encode("utf-16"))
    expect(page.locator(".notice")).to_contain_text("<b>wide.txt: is not UTF-8")
    press(page, "Dismiss")
    assert not corpus.exists()
    start_with("text.txt", "\n".join([*readings, "<script>alert(1)</script>"]).encode())
    expect(page.locator(".status")).to_contain_text("choose from: 3. Left out: 1 with digits")
    skipped = prompt.inner_text()
    press(page, "Skip this sentence")
    expect(prompt).not_to_have_text(skipped)
    first = read_aloud()
    picture(page, "language")

    page.reload()
    page.get_by_label("Speaker").fill(name)
    page.get_by_label("Minutes").fill(str((read_corpus(corpus)[0].read().seconds + 1) / 60))
    press(page, "Start")
    expect(page.locator(".reading")).to_have_text([first])
    expect(page.get_by_role("heading", name=name)).to_be_visible()
    second = read_aloud()
    expect(page.locator("code")).to_contain_text("kanosa adapt any")
    expect(page.locator(".listener.on")).to_have_count(0)
    picture(page, "language-done")
    assert [(r.speaker, r.text) for r in read_corpus(corpus)] == [(name, first), (name, second)]
    press(page, "Remove 2.wav")
    expect(prompt).to_have_text(second)
    assert len(read_corpus(corpus)) == len(read_corpus(studio.folder / "removed/sentences/ml")) == 1


def test_a_story_is_drawn_and_is_whole_after_a_reload(studio, shared):
    page = studio.page
    studio.open("write")
    picture(page, "shelf")
    press(page, "New story")
    page.get_by_label("Title").fill("Drawn")
    press(page, "Start")
    page.get_by_label("Text").fill("दोन वाटा <script>alert(1)</script>")
    page.locator("input[accept='image/*']").set_input_files(BUNDLED / "dragon/media/hill.svg")
    expect(page.locator(".scene img")).to_have_count(1)
    page.locator(".handle").drag_to(page.locator(".canvas"), target_position={"x": 200, "y": 420})
    page.keyboard.type("Cave\n")
    page.keyboard.press("Escape")
    # The list of problems leaves the next scene no room, so the map must move to show it.
    expect(page.locator(".problems")).to_contain_text("scripts")
    page.keyboard.press("n")
    page.keyboard.type("النهاية\n")
    page.keyboard.press("Escape")
    page.keyboard.press("Delete")
    expect(page.locator(".scene")).to_have_count(2)
    press(page, "Undo")
    start, end = (page.get_by_role("button", name=n, exact=True) for n in ("Start", "النهاية"))
    for card in (start, end):
        expect(card).to_be_in_viewport(ratio=0.99)
    end.drag_to(page.locator(".canvas"), target_position={"x": 650, "y": 480})
    start.locator(".handle").drag_to(end)
    start.click()
    page.get_by_label("Keywords").first.fill("jarvis, गुहा (mr)")
    page.get_by_label("Keywords").last.fill("jarvis")
    expect(page.locator(".problems")).to_contain_text("sound alike")
    expect(start).to_have_attribute("data-problem", "error")
    picture(page, "write-problem")
    page.get_by_label("Keywords").last.fill("")
    wake = [r for r in read_corpus(shared / "corpora/wake/all.csv") if r.text == "computer"]
    studio.will_hear(wake[:1], gap=0.3)
    page.get_by_role("button", name="Record a keyword").last.click()
    expect(page.locator(".chip")).to_have_count(1)
    studio.will_hear(wake[1:2], gap=0.3)
    press(page, "Try an answer")
    expect(page.locator(".heard")).to_have_text("النهاية")
    places = page.locator(".scene").evaluate_all("cards => cards.map(c => c.style.transform)")

    page.reload()
    expect(page.locator(".arrows g path")).to_have_count(3)
    assert (
        page.locator(".scene").evaluate_all("cards => cards.map(c => c.style.transform)") == places
    )
    with page.expect_download() as download:
        press(page, "Export with media")
    with opened(download.value.path()) as book:
        first, cave, last = book.story.nodes
        assert (book.story.title, first.text) == ("Drawn", "दोन वाटा <script>alert(1)</script>")
        assert first.branches[0] == Branch(
            "Cave", "Cave", (Keyword("jarvis"), Keyword("गुहा", "mr"))
        )
        assert [branch.target for branch in (first.branches[1], *cave.branches)] == [last.name] * 2
        assert book.file(first.image) and book.file(first.branches[1].takes[0])


def test_children_play_a_story_to_its_end(studio, shared):
    story, answers = childrens_story(3)
    studio.add(story)
    studio.will_hear(answers, gap=1.5)
    studio.open("play")
    press(studio.page, "children")
    expect(studio.page.locator(".player[data-state=ended]")).to_have_attribute("data-node", "3")


def test_taps_and_keys_work_while_the_story_is_told(studio):
    page, player = studio.page, studio.page.locator(".player")
    studio.open("play")
    picture(page, "library")
    press(page, "The Dragon Who Lost Her Sneeze")
    page.get_by_role("button", name="The river").click()
    expect(player).to_have_attribute("data-node", "River")
    page.keyboard.press("b")
    expect(player).to_have_attribute("data-node", "Start")
    page.keyboard.press("1")
    expect(player).to_have_attribute("data-node", "Forest")
    picture(page, "play")


def test_a_storys_text_stays_text(studio):
    markup = "<a href=x onclick=alert(1)>hello</a><script>window.ran = 1</script>"
    studio.add(Story("markup", (Node("Start", markup, (Branch("<u>on</u>", "Start"),)),)))
    studio.open("play")
    press(studio.page, "markup")
    expect(studio.page.locator(".words")).to_have_text("<a href=x onclick=alert(1)>hello</a>")
    expect(studio.page.locator(".choices")).to_have_text("1<u>on</u>")
    assert studio.page.evaluate("window.ran") is None


def test_two_tabs_cannot_overwrite_each_other(studio):
    studio.open("write")
    studio.page.get_by_role("button", name="Bundled").first.click()
    press(studio.page, "Forest")
    picture(studio.page, "write")
    (other := studio.page.context.new_page()).goto(studio.page.url)
    with other.expect_response(lambda reply: reply.request.method == "PUT"):
        other.get_by_label("Title").fill("Theirs")
    other.close()
    studio.page.get_by_label("Text").fill("Mine")
    expect(studio.page.locator(".banner")).to_contain_text("another tab")
    picture(studio.page, "conflict")
    press(studio.page, "Keep mine as a copy")
    expect(studio.page.locator(".state")).to_have_text("Saved")
    theirs, mine = (read_book(path).story for path in sorted(studio.folder.glob("stories/the-*")))
    assert (theirs.title, mine.by_name["Forest"].text) == ("Theirs", "Mine")


def answer_to(studio, method, path, body=None, **headers):
    address = urlsplit(studio.address)
    connection = http.client.HTTPConnection(address.netloc, timeout=30)
    connection.request(method, path if path[0] == "/" else address.path + path, body, headers)
    return connection.getresponse()


def test_other_pages_cannot_call_it(studio):
    assert answer_to(studio, "GET", "api/words").status == 200
    assert answer_to(studio, "GET", "/api/words").status == 403
    assert answer_to(studio, "GET", "api/words", Host="rebound.example").status == 403
    for origin in ("http://other.example", "null", "http://127.0.0.1:1"):
        assert answer_to(studio, "POST", "api/words?word=x", Origin=origin).status == 403
    socket = f"ws{studio.address[4:]}api/listen?rate=16000"
    with connect(socket, proxy=None):
        pass
    for address, origin in (
        (socket, "http://other.example"),
        (socket.replace(urlsplit(socket).path, "/api/listen"), None),
    ):
        with pytest.raises(InvalidStatus), connect(address, origin=origin, proxy=None):
            pass


def test_requests_stay_in_their_folder_and_within_limits(studio):
    assert answer_to(studio, "POST", "api/words?word=../out").status == 400
    assert (
        answer_to(studio, "GET", "api/stories/~dragon/media?path=../mango/media/tree.svg").status
        == 404
    )
    drawing = answer_to(studio, "GET", "api/stories/~dragon/media?path=media/hill.svg")
    assert "sandbox" in drawing.headers["Content-Security-Policy"]
    assert answer_to(studio, "DELETE", "api/stories/~dragon").status == 400
    assert (
        answer_to(studio, "POST", "api/import?name=a", **{"Content-Length": "300000000"}).status
        == 413
    )
    story = json.dumps({"title": "x", "nodes": [{"name": "StoryData"}]})
    refusal = answer_to(
        studio, "POST", "api/stories", story, **{"Content-Type": "application/json"}
    )
    assert b"cannot name a node" in refusal.read()
