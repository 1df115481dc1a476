"""How long the studio keeps people waiting, in Chromium."""

import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from benchmarks.browser import Studio, childrens_story, large_story, running_studio
from benchmarks.measure import Figure, wall_seconds
from benchmarks.peers import Installed

# The answer ends with the last chunk that is within 20 dB of its loudest.
_STOPWATCH = """() => {
  let [peak, spokenAt] = [0, 0];
  const send = WebSocket.prototype.send;
  window.waits = [];
  WebSocket.prototype.send = function (message) {
    const level = message instanceof Float32Array ? Math.max(...message) : 0;
    if (level > (peak = Math.max(peak, level)) / 10) spokenAt = performance.now();
    send.call(this, message);
  };
  new MutationObserver(() => peak && waits.push(performance.now() - spokenAt) && (peak = 0))
    .observe(document.body, { subtree: true, attributeFilter: ["data-node"] });
}"""
_DRAG = """async (card) => {
  const at = (type, y) => new PointerEvent(type, { bubbles: true, clientX: 2 * y, clientY: y });
  const started = performance.now();
  card.dispatchEvent(at("pointerdown", 0));
  for (let step = 1; step <= 120; step++) {
    card.dispatchEvent(at("pointermove", step));
    await new Promise(requestAnimationFrame);
  }
  card.dispatchEvent(at("pointerup", 120));
  return 120_000 / (performance.now() - started);
}"""


def waits(_: Installed) -> Iterator[Figure]:
    """the studio in headless Chromium, with no GPU"""
    with tempfile.TemporaryDirectory() as scratch, running_studio(Path(scratch)) as studio:
        yield from _editing(studio)
        story, answers = childrens_story(6)
        studio.add(story)
        studio.will_hear(answers, gap=2)
        studio.open("play")
        studio.page.evaluate(_STOPWATCH)
        studio.page.get_by_role("button", name=story.title).click()
        studio.page.locator("[data-state=ended]").wait_for(timeout=90_000)
        longest = max(studio.page.evaluate("waits")) / 1000
        yield Figure("longest wait from an answer to the next segment", longest, "s", at_most=1)


def _editing(studio: Studio) -> Iterator[Figure]:
    def open_story() -> None:
        studio.open("write/large")
        studio.page.locator(".scene").nth(299).wait_for()

    studio.add(large_story(300))
    studio.open("play")
    studio.page.wait_for_timeout(4000)  # The server loads its model meanwhile.
    yield Figure("opening a story of 300 nodes", wall_seconds(open_story, 2), "s", at_most=2)
    yield Figure(
        "dragging in it", studio.page.locator(".scene").nth(5).evaluate(_DRAG), "frames/s", 30
    )

    def answered(path: str, act: Callable[[], object]) -> None:
        with studio.page.expect_response(lambda reply: path in reply.url):
            act()

    studio.page.wait_for_timeout(2000)
    for name, path in (
        ("Scene", "/problems"),
        ("Lay out", "/layout"),
        ("Export with media", "/export"),
    ):
        click = studio.page.get_by_role("button", name=name, exact=True).click
        yield Figure(f"{name}, until {path}", wall_seconds(partial(answered, path, click), 2), "s")
