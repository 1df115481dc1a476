"""Make the synthetic sample that `kanosa demo` uses: python -m recipes.demo_sample"""

import shutil

from kanosa.cli.demo import SAMPLE
from recipes.synthetic_speech import write_manifest, write_take

# File names stay in ASCII, which every archive and file system keeps as it is.
WORDS = {
    "hoy": "होय",
    "nahi": "नाही",
    "pani": "पाणी",
    "diva": "दिवा",
    "pankha": "पंखा",
    "chalu": "चालू",
    "band": "बंद",
    "thamba": "थांबा",
    "pudhe": "पुढे",
    "mage": "मागे",
    "madat": "मदत",
    "namaskar": "नमस्कार",
}
VOICES = {
    "train": ("f1", "f2", "f4", "Annie", "m1", "m2", "m4", "m7"),
    "test": ("f3", "linda", "m3", "Denis"),
}
TAKES = 2


def main() -> None:
    for part, voices in VOICES.items():
        shutil.rmtree(SAMPLE / part, ignore_errors=True)
        rows = [
            (f"{part}/{name}-{voice}-{take + 1}.opus", word, voice)
            for name, word in WORDS.items()
            for voice in voices
            for take in range(TAKES)
        ]
        for audio, word, voice in rows:
            write_take(SAMPLE / audio, word, voice, seed=[*audio.encode()])
        write_manifest(SAMPLE / f"{part}.csv", rows)


if __name__ == "__main__":
    main()
