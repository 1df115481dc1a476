"""Words of opposite meaning, in English, Marathi and Hindi.

Someone who may say "turn on the light" is far likelier to say "turn off the light" than any other
sentence that sounds like it, and acting on that is the worst mistake that a recogniser can make.
So the opposites of the expected words compete with them, even if no grammar lists them.
"""

from collections import defaultdict
from collections.abc import Container

# Each word before the slash is an opposite of each word after it.
_PAIRS = """
    yes / no; on / off; up / down; in / out; inside / outside; left / right; more / less
    open / close shut; start begin play resume go continue / stop pause end; push / pull
    raise / lower; higher / lower; high / low; increase / decrease reduce; enable / disable
    add / remove delete; accept / reject decline; allow / deny block; confirm / cancel; show / hide
    forward forwards / back backward backwards; next / previous; first / last; before / after
    hot warm / cold cool; hotter warmer / colder cooler; heat / cool; fast / slow; faster / slower
    loud / quiet soft; louder / quieter softer; bright / dim dark; brighter / dimmer darker
    brighten / dim; big large / small; bigger larger / smaller; maximum / minimum; top / bottom
    with / without; always / never; do / don't; can / can't; buy / sell; north / south; east / west
    upstairs / downstairs; import / export; upload / download; true / false; good / bad

    हो होय / नाही नको; चालू सुरू / बंद; वर / खाली; आत / बाहेर; पुढे / मागे; पुढचे / मागचे
    डावीकडे / उजवीकडे; डावा / उजवा; जास्त / कमी; वाढवा वाढव / कमी; गरम / थंड; मोठा / लहान
    उघडा उघड / बंद लावा लाव; लावा लाव / थांबवा थांबव काढा काढ; जा चला / थांबा थांब; हळू / जोरात

    हाँ / नहीं; शुरू / बंद; ऊपर / नीचे; अंदर / बाहर; आगे / पीछे; बाएँ / दाएँ; ज़्यादा तेज़ / कम धीमा
    खोलो खोल / बंद; चलाओ / रोको; चलो / रुको; बढ़ाओ / घटाओ; गर्म / ठंडा; बड़ा / छोटा
"""
# English phones hardly tell these apart, so each number competes with all the others.
_NUMBERS = (
    "शून्य एक दोन तीन चार पाच सहा सात आठ नऊ दहा",
    "शून्य एक दो तीन चार पाँच छह सात आठ नौ दस",
)
# Each prefix, with the fewest letters of a stem that it negates. "Unit" is no opposite of "it",
# nor is "delight" of "light".
_NEGATING_PREFIXES = {"un": 3, "dis": 3, "de": 6, "in": 6, "im": 6, "non": 6, "mis": 6}


def _by_word(pairs: str) -> dict[str, list[str]]:
    table = defaultdict[str, list[str]](list)
    for pair in filter(str.strip, pairs.replace("\n", ";").split(";")):
        these, those = map(str.split, pair.split("/"))
        for word in these + those:
            table[word] += those if word in these else these
    for numbers in map(str.split, _NUMBERS):
        for word in numbers:
            table[word] += [other for other in numbers if other not in (word, *table[word])]
    return dict(table)


_OPPOSITES = _by_word(_PAIRS)


def opposites_of(word: str, english_words: Container[str] = ()) -> list[str]:
    """Return the opposites of a word in lower case.

    Those that differ from it by a prefix, as "unlock" does from "lock", are looked up in
    `english_words`.
    """
    formed = []
    for prefix, shortest in _NEGATING_PREFIXES.items():
        if len(stem := word.removeprefix(prefix)) >= shortest:
            formed.append(prefix + word if stem == word else stem)
    return [*_OPPOSITES.get(word, ()), *(each for each in formed if each in english_words)]
