import functools
import html
import http.server
import json
import threading
import time
import zipfile
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

import kanosa
from benchmarks.browser import childrens_story
from kanosa.audio.espeak import read_aloud
from kanosa.cli import cli
from kanosa.story import books, downloads
from kanosa.story.books import BUNDLED, Book, opened
from kanosa.story.checks import problems_in
from kanosa.story.engine import Engine
from kanosa.story.layout import laid_out
from kanosa.story.listener import Playing
from kanosa.story.markup import prose_of
from kanosa.story.passages import body_of, node_from
from kanosa.story.story import Branch, Keyword, Node, Story
from kanosa.story.twine import as_twee, read_page, read_twee

DRAGON = books.read_book(BUNDLED / "dragon")
PLAIN = r"""
:: StoryTitle
Plain

:: UserScript [script]
alert(1)

:: Start [one two] {"position":"10,20","size":"100,100"}
(set: $lamp to true)You can [[go left->The \[cave\]]] or [[Forest<-run right]].
\:: No header
[[Swim|Lake][$wet to true]]
[[a->b->Lake]] [[Lake]]
[[more->https://example.com]]

:: Forest
:: Lake {broken
"""


@pytest.fixture(scope="module")
def en():
    return kanosa.load("en")


def test_a_plain_twine_story_is_read_as_twine_reads_it():
    story = read_twee(PLAIN.replace("The \\[cave\\]", "Cave"), "untitled")
    start = story.by_name["Start"]
    assert (story.title, list(story.by_name)) == ("Plain", ["Start", "Forest", "Lake"])
    assert (start.tags, start.position) == (("one", "two"), (10, 20))
    assert prose_of(start.text) == "You can go left or run right.\n:: No header"
    links = [(branch.name, branch.target) for branch in start.branches]
    assert links == [
        ("go left", "Cave"),
        ("run right", "Forest"),
        ("Swim", "Lake"),
        ("a->b", "Lake"),
        ("Lake", "Lake"),
    ]
    assert [keyword.text for keyword in start.keywords_of(start.branches[0])] == [
        "go left",
        "go",
        "left",
    ]
    again = read_twee(as_twee(story), "")
    assert (again, again.nodes[0].source) == (story, start.source)


def test_changing_a_link_leaves_the_rest_of_its_passage():
    body = (
        "(if: $key)[ [[Unlock->Vault]] ] [[Buy->Shop][$gold -= 5]]\n[[more->https://example.com]]"
    )
    node = node_from("Start", f"{body}\n<!-- [[Old]] -->")
    assert [branch.target for branch in node.branches] == ["Vault", "Shop"]
    moved = replace(node, branches=(node.branches[0], Branch("Buy", "Market")), image="a.png")
    assert body_of(moved) == f'<img src="a.png">\n{node.source}'.replace("Shop", "Market")
    rewritten = body_of(replace(node, text=f"Hello. {node.text}"))
    assert "[$gold -= 5]]" in rewritten and "[[more->https://example.com]]" in rewritten


@pytest.mark.parametrize(
    ("body", "prose"),
    [
        ("Ann<br>next<p>one</p>", "Ann\nnext\none"),
        ("<<if $g > 5>>rich<</if>><<script>>x()<</script>>/* note */", "rich"),
        (
            "(text-colour: red)[hot] (either: 'a', 'b')&amp; ''bold'' (a note)",
            "hot & bold (a note)",
        ),
        (
            '[img[a.png]]<audio><source src="a.wav"></audio>Hi [[Cave]]. <!-- say: cave -->',
            "Hi Cave",
        ),
    ],
)
def test_markup_is_neither_shown_nor_spoken(body, prose):
    assert prose_of(node_from("Start", body).text) == prose


@pytest.mark.parametrize(
    ("links", "said", "chosen"),
    [
        (("Yes, I will", "No, I will not"), "no", 1),
        (("Go up", "Go down"), "down", 1),
        (("Climb the tall old oak tree", "Swim across the cold dark river"), "climb", 0),
        (("Don't open the door", "Open the door"), "do not open the door", 0),
    ],
)
def test_a_link_without_keywords_is_known_by_its_words(en, espeak, links, said, chosen):
    start = Node("Start", "", tuple(Branch(name, str(n)) for n, name in enumerate(links)))
    playing = Playing(en, Book(Story("", (start, Node("0"), Node("1"))), BUNDLED), 22_050)
    playing.narrated()
    assert playing.answered(read_aloud(said, "en-us", "m3")).node.name == str(chosen)


TEXT = (
    st.text(st.sampled_from("ab गुहाيم[]{}<>|&#-\\:\"'%"), min_size=1, max_size=12)
    .map(lambda t: " ".join(t.split()))
    .filter(bool)
)
NAMES = st.text(st.sampled_from('abगु{}\\:"&'), min_size=1, max_size=5)
PATHS = TEXT.map(lambda text: f"media/{text}, 1.png")
KEYWORDS = st.builds(Keyword, TEXT, st.sampled_from([None, "mr", "en-gb"]))
BRANCHES = st.builds(
    Branch,
    TEXT,
    NAMES,
    st.lists(KEYWORDS, max_size=3).map(tuple),
    st.lists(PATHS, max_size=2).map(tuple),
)
NODES = st.builds(
    Node,
    NAMES,
    st.lists(TEXT, max_size=3).map("\n".join),
    st.lists(BRANCHES, max_size=3).map(tuple),
    st.none() | PATHS,
    st.none() | PATHS,
)


@given(st.lists(NODES, min_size=1, max_size=3, unique_by=lambda node: node.name))
def test_any_story_survives_twee_and_a_page_of_twines(nodes):
    story = laid_out(Story("Title", tuple(nodes), nodes[-1].name, "mr", settings={"back": "मागे"}))
    assert read_twee(as_twee(story), "") == story

    # Twine keeps a passage's name, tags, place and text, and nothing else.
    passages = [(n.name, "{:g},{:g}".format(*n.position), body_of(n)) for n in story.nodes]
    page = f'<tw-storydata name="Title" ifid="{story.ifid}" startnode="{len(nodes)}">' + "".join(
        f'<tw-passagedata pid="{pid}" name="{html.escape(name)}" position="{at}">'
        f"{html.escape(body)}</tw-passagedata>"
        for pid, (name, at, body) in enumerate(
            [*passages, ("Kanosa", "", "language: mr\nback: मागे")], 1
        )
    )
    assert read_page(page, "") == story


def test_a_story_from_notepad_is_the_same(tmp_path):
    clean = (BUNDLED / "mango/story.twee").read_text("utf-8")
    (tmp_path / "STORY.TW").write_text("My story\n\n" + clean, "utf-8-sig", newline="\r\n")
    (tmp_path / "._STORY.TW").write_bytes(b"\0")
    assert books.read_book(tmp_path).story == books.read_book(BUNDLED / "mango").story
    (tmp_path / "STORY.TW").write_text(clean + "\n:: उडी\n", "utf-8")
    with pytest.raises(
        kanosa.KanosaError, match=r"STORY.TW: line \d+: उडी is also the name at line"
    ):
        books.read_book(tmp_path)


def test_the_engine_follows_asks_again_and_goes_back():
    engine = Engine(DRAGON.story)
    assert engine.heard(0) is None  # It is still telling.
    engine.narrated()
    retry = engine.heard(None)
    assert (retry.node.name, retry.speech) == (
        "Start",
        "I didn't catch that. You can say: forest, river.",
    )
    engine.narrated()
    assert engine.heard(1).node.name == "River"
    assert engine.tapped(7) is None
    assert [engine.tapped(a).node.name for a in ("again", 1, "back", "back", "back")] == [
        "River",
        "Flower",
        "River",
        "Start",
        "Start",
    ]


def test_it_hears_a_child_but_never_its_own_narration(en, espeak):
    def fed(text):
        samples = np.pad(read_aloud(text, "en-us", "m3").samples, (11_000, 60_000))
        chunks = np.array_split(samples, 40)
        return [(s.node.name, s.is_retry) for s in map(playing.feed, chunks) if s]

    playing = Playing(en, DRAGON, 22_050)
    assert fed("the river") == []
    for text, expected in (
        ("um, let's look in the forest!", ("Forest", False)),
        ("I had toast for breakfast", ("Forest", True)),
        ("say it again", ("Forest", False)),
        ("go back please", ("Start", False)),
        ("the forest", ("Forest", False)),
    ):
        playing.narrated()
        assert fed(text) == [expected]


def test_the_bundled_stories_have_no_problems(en, espeak):
    for folder in BUNDLED.iterdir():
        assert problems_in(books.read_book(folder), en) == []


def test_checking_finds_each_kind_of_problem(en, espeak, tmp_path):
    passages = {
        "Start": '<img src="../secret.png">\n[[cave]]\n[[Cave]] <!-- say: night -->\n'
        "[[Loop]] <!-- say: knight, गुहा -->",
        "Cave": '<audio src="gone.wav"> <<set $a to 1>>',
        "Loop": "[[round->Loop]]",
        "Island": "",
    }
    (tmp_path / "secret.png").touch()
    story = Story("Broken", tuple(map(node_from, passages, passages.values(), strict=True)))
    found = list(map(str, problems_in(Book(story, tmp_path / "story"), en)))
    expected = [
        "did you mean Cave",
        "Loop: from here",
        "Island: no branch",
        "secret.png is missing",
        "gone.wav is missing",
    ]
    expected += [
        "गुहा: has no pronunciation",
        '"night" and "knight" sound alike',
        "Cave: its scripts",
    ]
    assert len(found) == len(expected)
    assert all(part in message for part, message in zip(expected, found, strict=True))


def test_a_pack_plays_from_childrens_answers(shared, tmp_path):
    story, answers = childrens_story(3)
    (tmp_path / "a.twee").write_text(as_twee(story), "utf-8")
    run = functools.partial(CliRunner().invoke, cli)
    assert not run(
        ["story", "pack", str(tmp_path / "a.twee"), "-o", str(tmp_path / "a.zip")]
    ).exit_code
    play = ["story", "play", str(tmp_path / "a.zip"), "--json"]
    options = [f"--answers={answer.audio}" for answer in answers]
    done = run(play + options)
    assert (done.exit_code, [json.loads(line)["node"] for line in done.stdout.splitlines()]) == (
        0,
        list("0123"),
    )
    assert "ran out at 1" in run(play + options[:1]).stderr


def test_nothing_leaves_a_storys_folder(tmp_path, monkeypatch):
    (tmp_path / "story").mkdir()
    (tmp_path / "secret.png").touch()
    (tmp_path / "story/link.png").symlink_to(tmp_path / "secret.png")
    for path in ("link.png", "../secret.png", "..\\secret.png", str(tmp_path / "secret.png")):
        with pytest.raises(kanosa.KanosaError, match="outside"):
            Book(Story("x", (Node("Start", image=path),)), tmp_path / "story").packed()
    monkeypatch.setattr(books, "MOST_BYTES", 1000)
    for name, size, cause in (
        ("../a.png", 1, "outside"),
        ("C:/a.png", 1, "outside"),
        ("a.png", 2000, "limit"),
    ):
        with zipfile.ZipFile(tmp_path / "bad.zip", "w", zipfile.ZIP_DEFLATED) as pack:
            pack.writestr(name, bytes(size))
        with pytest.raises(kanosa.KanosaError, match=cause), opened(tmp_path / "bad.zip"):
            pass


@pytest.fixture
def site(tmp_path):
    class Handler(http.server.SimpleHTTPRequestHandler):
        def do_GET(self):
            self.server.asked.append(self.path)
            time.sleep(2 * (self.path == "/slow"))
            super().do_GET()

    with http.server.ThreadingHTTPServer(
        ("127.0.0.1", 0), functools.partial(Handler, directory=tmp_path)
    ) as server:
        server.asked, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()


def test_a_story_loads_from_a_url_with_only_its_own_media(site, tmp_path):
    (tmp_path / "dragon.zip").write_bytes(DRAGON.packed())
    with opened(f"{site.url}/dragon.zip") as book:
        assert book.story == DRAGON.story
        assert all(book.file(path) for _, path in book.story.media)

    node = Node("Start", image="media/चित्र 1.svg", audio=f"{site.url}/spy.wav", video="../up.mp4")
    books.put(tmp_path / "गोष्ट/story.twee", as_twee(replace(DRAGON.story, nodes=(node,))).encode())
    books.put(tmp_path / "गोष्ट" / node.image, b"<svg/>")
    with opened(f"{site.url}/गोष्ट/story.twee") as book:
        assert book.file(node.image).read_bytes() == b"<svg/>"
    assert len(site.asked) == 3


def test_downloads_have_limits(site, tmp_path, monkeypatch):
    (tmp_path / "large.twee").write_bytes(bytes(2000))
    monkeypatch.setattr(books, "MOST_BYTES", 1000)
    monkeypatch.setattr(downloads, "MOST_SECONDS", 1)
    for name, cause in (("large.twee", "limit of 0 MB"), ("slow", "limit of 1 s"), ("gone", "404")):
        with pytest.raises(kanosa.KanosaError, match=cause), opened(f"{site.url}/{name}"):
            pass
