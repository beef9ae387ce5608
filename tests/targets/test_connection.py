"""Whatever comes down the link, the host neither hangs nor crashes nor passes damage on."""

import random
import struct
import sys
import tracemalloc
import zlib

import pytest

import onert_core as oc
from onert_core.c_abi.structs import layout_checksum
from onert_core.targets import connection, links
from onert_core.targets.frames import MAGIC, Frame, FrameReader, Kind
from onert_core.targets.messages import FaultReport, Hello
from onert_core.util.errors import Crashed, TimedOut
from support.c_targets import backend_in, run_bug

HELLO = struct.pack("<5I", layout_checksum(), 7, 1 << 20, 0, 0) + b"RELU\0qint8\0"
GREETING = Frame(0x81, 1, HELLO).encode()
ACCEPTS = Frame(0x82, 2, bytes(128)).encode()


@pytest.fixture(autouse=True)
def quick_start(monkeypatch):
    monkeypatch.setattr(connection, "_START_SECONDS", 2)


def replaying(stream, tmp_path, then="exec sleep 60"):
    """A target that sends these bytes, whatever it is asked."""
    (tmp_path / "stream").write_bytes(stream)
    script = f'cat "$0"; {then}'
    return oc.c_backend("fake", command=["sh", "-c", script, tmp_path / "stream"], timeout=0.2)


def header_claiming(length):
    header = MAGIC + struct.pack("<BBHI", 1, 0x83, 3, length)
    return header + struct.pack("<I", zlib.crc32(header))


def test_a_frame_has_the_documented_bytes():
    header = bytes.fromhex("f04f439b 01 01 0500 00000000")
    assert Frame(Kind.HELLO, 5).encode() == header + struct.pack("<2I", zlib.crc32(header), 0)


def test_text_between_frames_is_the_log_however_the_stream_is_split():
    log, frames = bytearray(), []
    reader = FrameReader(log.extend)
    for byte in b"boot \xf0O ok\n" + GREETING + b"more\n" + ACCEPTS:
        reader.feed(bytes([byte]))
        frames += filter(None, [reader.next(1000)])
    assert (log, [frame.kind for frame in frames]) == (b"boot \xf0O ok\nmore\n", [0x81, 0x82])


@pytest.mark.parametrize(
    ("reply", "kind", "words"),
    [
        (header_claiming(2**32 - 1), oc.BackendError, "claims 4,294,967,295 bytes"),
        (Frame(0x83, 3, bytes(5)).encode(), oc.BackendError, "has 5 bytes, not 63"),
        (Frame(0x83, 2, bytes(63)).encode(), oc.BackendError, "does not answer the latest"),
        (Frame(0x83, 3, bytes(63)).encode()[:-1] + b"!", oc.BackendError, "checksum is wrong"),
        (Frame(0x83, 3, bytes(63)).encode()[:30], TimedOut, "a cut frame: it stopped after 30"),
        (b"\x1b[2Jbye" + Frame(Kind.BOOT, 0).encode(), Crashed, r"(?s)was reset.*\\x1b\[2Jbye"),
        (Frame(Kind.FAULT, 3, b"\xff" * 12).encode(), oc.BackendError, "too few"),
    ],
    ids=["huge", "short", "stale", "garbled", "cut", "reset", "fault"],
)
def test_a_bad_reply_is_named(tmp_path, reply, kind, words):
    with pytest.raises(kind, match=words):
        run_bug(replaying(GREETING + ACCEPTS + reply, tmp_path))


def test_a_target_that_only_prints_is_a_hang_and_takes_little_memory(tmp_path):
    backend = replaying(GREETING, tmp_path, "exec yes")
    backend.compiler.claims()
    tracemalloc.start()
    try:
        with pytest.raises(TimedOut, match="it hung"):
            run_bug(backend)
        assert tracemalloc.get_traced_memory()[1] < 8 << 20
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("stream", "words"),
    [
        (Frame(Kind.BOOT, 0, version=2).encode(), "version 2 of the protocol.*version 1"),
        (Frame(0x81, 1, b"1234" + HELLO[4:]).encode(), "header of another release.*c-files"),
        (Frame(0x81, 1, HELLO.replace(b"RELU", b"RELUX")).encode(), 'Did you mean "RELU'),
        (Frame(0x81, 1, HELLO.replace(b"qint8", b"qin8")).encode(), 'Did you mean "qint8"'),
        (b"usage: tool FILE\n", "(?s)exited with status 0.*usage: tool FILE"),
    ],
    ids=["version", "header", "op", "dtype", "no server"],
)
def test_a_target_that_cannot_be_used_says_why(tmp_path, stream, words):
    with pytest.raises(oc.Unsupported, match=words):
        oc.conform(replaying(stream, tmp_path, "true"))


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"library": "/no/such.so"}, "does not exist. Build it"),
        ({"library": __file__}, "cannot be used"),
        ({"command": ["/no/such-program"]}, "cannot run /no/such-program"),
        ({"command": [sys.executable, "-c", "import os; os.abort()"]}, "SIGABRT"),
    ],
)
def test_a_target_that_does_not_start_says_why(settings, words):
    with pytest.raises(oc.Unsupported, match=words):
        oc.conform(oc.c_backend("absent", **settings))


def test_random_payloads_with_right_checksums_decode_or_are_refused():
    source, refused = random.Random(0), 0
    for _ in range(500):
        for message in (Hello, FaultReport):
            try:
                message.decode(source.randbytes(source.randrange(60)))
            except oc.BackendError:
                refused += 1
    assert refused > 500


def damaged(content, source):
    """Flip a bit, drop or insert bytes, or cut it, somewhere inside the frame."""
    at, count = source.randrange(1, len(content) - 1), source.randint(1, 4)
    head, tail = content[:at], content[at:]
    flipped = bytes([tail[0] ^ 1 << source.randrange(8)]) + tail[1:]
    return head + source.choice([flipped, tail[count:], source.randbytes(count) + tail, b""])


@pytest.mark.parametrize("direction", ["request", "reply"])
def test_random_damage_never_passes_and_the_next_call_works(planted, monkeypatch, direction):
    backend = backend_in(planted())
    send, feed = links.Link.send, FrameReader.feed
    for seed in range(20):
        run_bug(backend)
        source = random.Random(seed)
        turns = iter([False] * source.randrange(4) + [True])

        def maybe_damaged(content, turns=turns, source=source):
            is_due = content.startswith(MAGIC) and next(turns, False)
            return damaged(content, source) if is_due else content

        with monkeypatch.context() as patch:
            if direction == "request":
                patch.setattr(links.Link, "send", lambda to, b, f=maybe_damaged: send(to, f(b)))
            else:
                patch.setattr(FrameReader, "feed", lambda to, b, f=maybe_damaged: feed(to, f(b)))
            with pytest.raises(oc.BackendError, match=r"garbled|cut frame|was lost"):
                run_bug(backend.with_timeout(0.1))
    run_bug(backend)
