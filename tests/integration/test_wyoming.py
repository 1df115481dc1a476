"""Against the real command, with the wyoming package's own client."""

import asyncio
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soxr
from wyoming.asr import Transcribe, Transcript
from wyoming.audio import AudioChunk, AudioStart, AudioStop
from wyoming.client import AsyncTcpClient
from wyoming.error import Error
from wyoming.info import Describe, Info
from wyoming.wake import Detect, Detection, NotDetected

import kanosa
from kanosa.wyoming.conversation import Conversation, Service


@pytest.fixture(scope="module")
def server(model_file):
    command = [sys.executable, "-m", "kanosa", "serve", model_file, "--uri", "tcp://127.0.0.1:0"]
    with subprocess.Popen(
        [*command, "--language", "mr", "--false-alarms", "5"], stderr=subprocess.PIPE, text=True
    ) as own:
        own.port = int(
            next(line for line in own.stderr if "Serving" in line).split(":")[2].split(".")[0]
        )
        yield own
        own.terminate()
        assert "Traceback" not in own.stderr.read()


def pcm(samples, width=2, channels=1):
    wide = (samples.clip(-1, 0.999).repeat(channels) * 2**31).astype("<i4")
    octets = wide.view(np.uint8).reshape(-1, 4)[:, 4 - width :]
    return (octets ^ 128 if width == 1 else octets).tobytes()


async def exchange(server, request, content, form=(16_000, 2, 1), size=2001):
    async with AsyncTcpClient("127.0.0.1", server.port) as client:
        for each in (request, AudioStart(*form)):
            await client.write_event(each.event())
        for start in range(0, len(content), size):
            await client.write_event(AudioChunk(*form, content[start : start + size]).event())
        await client.write_event(AudioStop().event())
        return await asyncio.wait_for(client.read_event(), 60)


async def transcribed(server, take):
    return Transcript.from_event(
        await exchange(server, Transcribe(), pcm(take.read().samples))
    ).text


def test_it_describes_both_services(server, sample):
    async def described():
        async with AsyncTcpClient("127.0.0.1", server.port) as client:
            await client.write_event(Describe().event())
            return Info.from_event(await client.read_event())

    info = asyncio.run(described())
    assert info.asr[0].models[0].languages == ["mr"]
    assert {model.name for model in info.wake[0].models} == {take.text for take in sample[0]}


@pytest.mark.parametrize("form", [(22_050, 2, 2), (44_101, 3, 1), (48_000, 4, 1), (16_000, 1, 1)])
def test_any_format_is_heard(server, sample, form):
    take = sample[1][-1]
    content = pcm(soxr.resample(take.read().samples, 16_000, form[0]), *form[1:])
    assert asyncio.run(exchange(server, Transcribe(), content, form)).data["text"] == take.text


def test_wake_words_are_detected_or_said_not_to_be(server, sample):
    take = sample[1][-1]
    content = pcm(np.pad(take.read().samples, 16_000))
    found = Detection.from_event(asyncio.run(exchange(server, Detect([take.text]), content)))
    assert (found.name, 1200 < found.timestamp < 2200) == (take.text, True)
    assert NotDetected.is_type(
        asyncio.run(exchange(server, Detect([sample[1][0].text]), content)).type
    )


def test_a_detection_is_timed_by_the_clients_clock(taught, sample):
    take = sample[1][-1]
    conversation = Conversation(Service(taught, "words", "mr", [take.text]))
    chunk = AudioChunk(16_000, 2, 1, pcm(np.pad(take.read().samples, 16_000)), 50_000)
    (found,) = (r for e in (Detect(), chunk, AudioStop()) for r in conversation.replies(e.event()))
    assert 51_200 < Detection.from_event(found).timestamp < 52_200


MALFORMED = [
    b"not json\n",
    b"[1, 2]\n",
    b'{"data": {}}\n',
    b"[" * 50_000 + b"\n",
    b"x" * 100_000,
    b'{"type": "audio-chunk", "data": 3}\n',
    b'{"type": "audio-chunk", "payload_length": 99999999999}\n',
    b'{"type": "audio-chunk", "payload_length": "two"}\n',
    b'{"type": "audio-chunk", "data": {"rate": 0, "width": 2, "channels": 1}}\n',
    b'{"type": "detect", "data": {"names": 5}}\n',
    b'{"type": "detect", "data": {"names": ["never taught"]}}\n',
]


def test_twenty_clients_are_unharmed_by_broken_ones(server, sample, model_file):
    takes = sample[1][::4][:20]

    async def broken(content):
        reader, writer = await asyncio.open_connection("127.0.0.1", server.port)
        writer.write(content)
        reply = await asyncio.wait_for(reader.readline(), 60)
        writer.close()
        return reply

    async def vanishing():
        async with AsyncTcpClient("127.0.0.1", server.port) as client:
            await client.write_event(AudioChunk(16_000, 2, 1, bytes(4000)).event())
        _, writer = await asyncio.open_connection("127.0.0.1", server.port)
        writer.write(b'{"type": "audio-chunk", "payload_length": 4000}\nhalf')
        writer.transport.abort()

    async def all_at_once():
        good = asyncio.gather(*(transcribed(server, take) for take in takes))
        return await asyncio.gather(good, asyncio.gather(*map(broken, MALFORMED)), vanishing())

    texts, replies, _ = asyncio.run(all_at_once())
    assert texts == [kanosa.load(model_file).recognize(take).text or "" for take in takes]
    assert all(f'"{Error("").event().type}"'.encode() in reply for reply in replies)


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
@pytest.mark.parametrize(("request_", "minutes"), [(Transcribe(), 40), (Detect(), 10)])
def test_endless_audio_takes_no_more_memory(server, request_, minutes):
    def megabytes():
        status = Path(f"/proc/{server.pid}/status").read_text()
        return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) / 1000

    minute = pcm(np.random.default_rng(0).normal(0, 0.05, 60 * 16_000))
    asyncio.run(exchange(server, request_, minute, size=64_000))
    before = megabytes()
    reply = asyncio.run(exchange(server, request_, minute * minutes, size=64_000))
    assert not reply.data.get("text") and not reply.data.get("name")
    assert megabytes() - before < 15
