"""Whether two of HTK's files say the same. It parses them by itself, and not through Kanosa."""

import re
import struct
from collections import defaultdict

import numpy as np

NUMBER = r"[-+]?\d+\.\d+(?:e[-+]\d+)?"
KEYWORDS = {
    0: "BEGINHMM",
    2: "ENDHMM",
    3: "NUMMIXES",
    4: "NUMSTATES",
    5: "STREAMINFO",
    6: "VECSIZE",
    7: "NULLD",
    15: "STATE",
    17: "MIXTURE",
    20: "MEAN",
    21: "VARIANCE",
    24: "GCONST",
    27: "TRANSP",
}


def same_text(ours, theirs, relative=1e-3, absolute=2e-3):
    """Word for word, with decimal numbers within a tolerance."""
    shapes = [
        [line.split() for line in re.sub(NUMBER, "#", text).splitlines()] for text in (ours, theirs)
    ]
    assert list(filter(None, shapes[0])) == list(filter(None, shapes[1]))
    numbers = (np.array(re.findall(NUMBER, text), float) for text in (ours, theirs))
    np.testing.assert_allclose(*numbers, rtol=relative, atol=absolute)


def frames_of(content, order=">"):
    count, _, size, kind = struct.unpack(f"{order}iihH", content[:12])
    if kind & 0o2000:
        scale, offset = np.frombuffer(content, f"{order}f4", size, 12).reshape(2, -1)
        shorts = np.frombuffer(content, f"{order}i2", (count - 4) * size // 2, 12 + 4 * size)
        return (shorts.reshape(count - 4, -1) + offset) / scale
    dtype = np.dtype(f"{order}i2" if kind % 64 in (0, 10) else f"{order}f4")
    return np.frombuffer(content, dtype, count * size // dtype.itemsize, 12).reshape(count, -1)


def same_features(ours, theirs, order=">"):
    assert (ours[:12], len(ours)) == (theirs[:12], len(theirs))
    found, expected = frames_of(ours, order), frames_of(theirs, order)
    step = np.ptp(expected, axis=0) / 65_534 * bool(ours[10] & 4)  # Of compression.
    assert (
        np.abs(found - expected) <= 1e-3 + step + 1e-5 * np.abs(expected).max(axis=1, keepdims=True)
    ).all()
    if struct.unpack(f"{order}H", ours[10:12])[0] & 0o10000:
        total = 0
        for word in np.frombuffer(ours[12:-2], f"{order}u2").tolist():
            total = (total * 65_536 + word) % 36_897
        assert struct.pack(f"{order}H", total) == ours[-2:]


def as_text(content):
    """A macro file of one stream, with its binary parts spelt out."""
    parts, at = [], 0
    while (colon := content.find(b":", at)) >= 0:
        keyword = KEYWORDS[content[colon + 1]]
        count = {"BEGINHMM": 0, "ENDHMM": 0, "NULLD": 0, "GCONST": 0, "STREAMINFO": 2}.get(
            keyword, 1
        )
        shorts = struct.unpack_from(f">{count}h", content, colon + 2)
        sizes = {
            "MIXTURE": 1,
            "GCONST": 1,
            "MEAN": sum(shorts),
            "VARIANCE": sum(shorts),
            "TRANSP": sum(shorts) ** 2,
        }
        floats = struct.unpack_from(f">{sizes.get(keyword, 0)}f", content, colon + 2 + 2 * count)
        parts += [
            content[at:colon].decode(),
            f"<{keyword}>",
            *map(str, shorts),
            *(f"{x:e}" for x in floats),
        ]
        at = colon + 2 + 2 * count + 4 * len(floats)
    return " ".join([*parts, content[at:].decode()])


def macros_of(content):
    """Each definition's text, by its type and name."""
    words = re.findall(r'~\w\s*(?:"[^"]*"|\w+)?|<\w+>|[^\s<~]+', as_text(content))
    macros = {}
    depth = 0
    for word in words:
        if word[0] == "~" and not depth:
            current = macros[re.sub(r'[\s"]', "", word)] = []
        else:
            depth += (word == "<BEGINHMM>") - (word == "<ENDHMM>")
            value, _, times = word.partition("*")
            current += [re.sub(r'[\s"]', "", value) if word[0] == "~" else value.upper()] * int(
                times or 1
            )
    return macros


def same_numbers(ours, theirs, name):
    """Within a thousandth; a mean, of its standard deviation if that is more; a DPROB, by 3."""

    def fields(words):
        pieces = re.split(r"(<\w+>|~\S+)", " ".join(words))
        return pieces[1::2], [np.array(piece.split(), float) for piece in pieces[2::2]]

    (keywords, found), (expected_keywords, expected) = fields(ours), fields(theirs)
    assert keywords == expected_keywords, name
    for index, keyword in enumerate(keywords):
        slack = {"<TRANSP>": 1e-5, "<MIXTURE>": 1e-5, "<DPROB>": 3}.get(keyword, 0)
        slack = 1e-3 * np.sqrt(expected[index + 1]) if keyword == "<MEAN>" else slack
        errors = np.abs(found[index] - expected[index]) / (
            1e-3 * np.abs(expected[index]) + slack + 1e-12
        )
        assert errors.max(initial=0) <= 1, (
            f"{name}, field {index} {keyword}: {errors.max():.1f} times the tolerance"
        )


def same_models(ours, theirs):
    assert (b":" in ours) == (b":" in theirs)
    found, expected = macros_of(ours), macros_of(theirs)
    assert found.keys() == expected.keys()
    for name, words in expected.items():
        same_numbers(found[name], words, name)


def network_of(text):
    """Each node's word, and the links that leave it."""
    rows = [dict(re.findall(r"(\w+)=(\S+)", line)) for line in text.splitlines()]
    words, leaving = {row["I"]: row["W"] for row in rows if "I" in row}, defaultdict(list)
    for row in filter(lambda row: "J" in row, rows):
        leaving[row["S"]].append((row["E"], float(row.get("l", 0)), float(row.get("a", 0))))
    (start,) = words.keys() - {link[0] for links in leaving.values() for link in links}
    return words, leaving, start


def sentences_of(text, longest):
    """Every sentence of up to so many words, with its best weight."""
    words, leaving, start = network_of(text)
    best, waiting = {}, [(start, (), 0.0)]
    while waiting:
        node, said, weight = waiting.pop()
        said += (words[node],) * (words[node] != "!NULL")
        if len(said) <= longest and weight > best.get((node, said), -np.inf):
            best[node, said] = weight
            waiting += [(target, said, weight + own) for target, own, _ in leaving[node]]
    return {said: weight for (node, said), weight in best.items() if not leaving[node]}


def same_networks(ours, theirs, longest):
    found, expected = sentences_of(ours, longest), sentences_of(theirs, longest)
    assert found.keys() == expected.keys() != set()
    np.testing.assert_allclose(
        [found[key] for key in expected], list(expected.values()), 1e-6, 0.011
    )


def codebooks_of(text):
    """The header, and for each stream the means of the entries that have a symbol."""
    head, *rest = text.split("\n", 1)
    means = defaultdict(list)
    for block in rest[0].strip().split("\n\n"):
        numbers, mean, *_ = block.split("\n")
        if int(numbers.split()[1]):
            means[numbers.split()[0]].append(np.array(mean.split(), float))
    return head.split(), [np.array(own) for own in means.values()]
