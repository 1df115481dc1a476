"""eSpeak NG's library as a small program, which `kanosa.audio.espeak` runs.

The library keeps its state in globals and may crash on odd text, so it gets a process of its own.
This file must start at once, and imports nothing of Kanosa's. It reads one request as JSON, and
writes its answer. The numbers are those of eSpeak NG's speak_lib.h.
"""

import ctypes
import json
import sys

UNKNOWN_VOICE = 2
"""The exit status if there is no such language."""

_SYNCHRONOUS, _UTF8, _BY_CHARACTER, _RATE, _FINAL_PAUSE = 2, 1, 1, 1, 0x1000
_SPACED_IPA = 0x02 | ord(" ") << 8


class _VoiceQuery(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("languages", ctypes.c_char_p),
        ("others", ctypes.c_char * 64),  # Zeros, for any gender, age and variant.
    )


def _choose_voice(espeak: ctypes.CDLL, language: str, variant: str) -> None:
    """Take the voice of that name or else, as for fr-fr, the best one for that language."""
    name = language.encode()
    if espeak.espeak_SetVoiceByName(name):
        if espeak.espeak_SetVoiceByProperties(ctypes.byref(_VoiceQuery(languages=name))):
            sys.exit(UNKNOWN_VOICE)
        espeak.espeak_GetCurrentVoice.restype = ctypes.POINTER(_VoiceQuery)
        name = espeak.espeak_GetCurrentVoice().contents.name
    if variant:
        espeak.espeak_SetVoiceByName(name + b"+" + variant.encode())


def _phonemes(espeak: ctypes.CDLL, text: str) -> str:
    espeak.espeak_TextToPhonemes.restype = ctypes.c_char_p
    encoded, clauses = text.encode(errors="replace"), []
    rest = ctypes.c_char_p(encoded)
    while rest:  # Each call takes one clause.
        clauses.append(espeak.espeak_TextToPhonemes(ctypes.byref(rest), _UTF8, _SPACED_IPA) or b"")
    return b" ".join(clauses).decode(errors="replace")


def _speak(espeak: ctypes.CDLL, text: str, words_a_minute: int) -> None:
    def write(samples: int, count: int, _events: int) -> int:
        sys.stdout.buffer.write(ctypes.string_at(samples, 2 * count) if count > 0 else b"")
        return 0

    callback = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_int, ctypes.c_void_p)(write)
    espeak.espeak_SetSynthCallback(callback)
    espeak.espeak_SetParameter(_RATE, words_a_minute, 0)
    encoded = text.encode(errors="replace")
    size, flags = ctypes.c_size_t(len(encoded) + 1), _UTF8 | _FINAL_PAUSE
    espeak.espeak_Synth(encoded, size, 0, _BY_CHARACTER, 0, flags, None, None)


def main() -> None:
    """Write the phonemes of each text as JSON, or a rate of 4 bytes and then 16-bit samples."""
    request = json.load(sys.stdin.buffer)
    espeak = ctypes.CDLL(request["library"])
    # The data is found from the current folder, as the library takes only short ASCII paths.
    rate = espeak.espeak_Initialize(_SYNCHRONOUS, 0, b".", 0)
    _choose_voice(espeak, request["language"], request.get("variant", ""))
    if "texts" in request:
        print(json.dumps([_phonemes(espeak, text) for text in request["texts"]]))
    else:
        sys.stdout.buffer.write(rate.to_bytes(4))
        _speak(espeak, request["text"], request["words_a_minute"])


if __name__ == "__main__":
    main()
