"""Requests and replies over a link. A target that fails is started again for the next request."""

import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from onert_core.c_abi.structs import layout_checksum
from onert_core.targets.frames import VERSION, Frame, FrameReader, Kind, garbled
from onert_core.targets.links import Link, open_link, run_reset_command
from onert_core.targets.messages import FaultReport, Hello, text_of
from onert_core.targets.settings import TargetSettings
from onert_core.targets.stack import describe_stack
from onert_core.util.errors import BackendError, Crashed, Error, TimedOut, Unsupported
from onert_core.util.locks import fork_safe

_START_SECONDS = 5.0  # The least time for a start, whatever the timeout of a kernel.
_GREETING_SECONDS = 0.25
_SMALL_FRAME_BYTES = 1 << 18
_LOG_BYTES = 1 << 16
_TAIL_LINES = 8
_UPDATE = "Run `onert-core c-files` to update onert_core.h and oc_server.c, and build it again."


class Faulted(Crashed):
    """The target's fault handler reported a crash."""

    report: FaultReport
    evidence: str
    """The stack and the log."""


class Connection:
    """Hold `lock` from `start` to the last request that relies on it."""

    def __init__(self, settings: TargetSettings) -> None:
        self.settings = settings
        self.lock = fork_safe(threading.RLock())
        self.sequence = 0
        """The number of the latest request."""
        self.prepared: tuple[bytes, int] | None = None
        """The description of the node that the target holds, and the number of its request."""
        self._link: Link | None = None
        self._hello: Hello | None = None
        self._origin: object = None
        self.has_failed = False
        """Whether the latest request or start failed."""
        self._log = bytearray()
        self._reader = FrameReader(self._record)

    def start(self, timeout: float) -> Hello:
        """Connect, unless a link is open to the files as they are now."""
        if self._origin != (origin := (os.getpid(), self._file_times())):
            self.stop()
            self._origin, self._hello = origin, None
        if self._link is None or self._hello is None:
            try:
                with self._stopping_on_failure():
                    self._hello = self._greet(max(timeout, _START_SECONDS))
            except Error as error:
                if self._hello is None:
                    raise Unsupported(error.reason).locate(
                        f"{self.settings} cannot be used"
                    ) from None
                # Report a crash or a hang, of which `conform` allows only a few before it stops.
                kind = TimedOut if isinstance(error, TimedOut) else Crashed
                symptom = "it did not start again"
                raise kind(f"{symptom}: {error.reason}", symptom=symptom) from None
        return self._hello

    def stop(self) -> None:
        link, self._link, self.prepared = self._link, None, None
        if link:
            link.close()

    def ask(
        self, kind: Kind, payload: bytes, size: int, timeout: float, count: int = 1
    ) -> list[bytes]:
        """Send a request, and return its `count` replies, of exactly `size` bytes each."""
        assert self._link is not None
        self._log.clear()
        deadline = time.monotonic() + timeout
        deadline += 2 * (len(payload) + size * count) / self._link.bytes_per_second
        with self._stopping_on_failure():
            self._send(kind, payload)
            return [self._reply(kind, size, deadline, timeout) for _ in range(count)]

    def printed(self, lines: int = _TAIL_LINES) -> str:
        """The end of what the target printed during the latest request. 0 lines means all."""
        text = [text_of(line.expandtabs()) for line in bytes(self._log).strip().splitlines()]
        shown = [line[:200] for line in text[-lines:]] if lines else text
        return "\nIt printed:\n" + "\n".join(shown) if shown else ""

    def _reply(self, kind: Kind, size: int, deadline: float, timeout: float) -> bytes:
        frame = self._next_frame(max(size, _SMALL_FRAME_BYTES), deadline)
        if frame is None:
            raise self._timed_out(timeout)
        if frame.kind == Kind.BOOT:
            symptom = "the target was reset"
            raise Crashed(f"{symptom} before it answered.{self.printed(0)}", symptom=symptom)
        self._raise_if_failure(frame)
        if (frame.kind, frame.sequence) != (Kind.REPLY + kind, self.sequence):
            raise garbled("it does not answer the latest request")
        if len(frame.payload) != size:
            raise garbled(f"it has {len(frame.payload):,} bytes, not {size:,}")
        return frame.payload

    def _greet(self, timeout: float) -> Hello:
        if self.has_failed and self.settings.reset:
            run_reset_command(self.settings)
        self.has_failed = False
        self._log.clear()
        self._reader = FrameReader(self._record)
        self._link = open_link(self.settings, self._record)
        deadline = time.monotonic() + timeout
        frame = self._greet_board(deadline) if self.settings.serial else self._greet_once(deadline)
        if frame is None:
            raise self._timed_out(timeout, "Check that it runs oc_serve.")
        if frame.version != VERSION:
            raise Unsupported(
                f"it speaks version {frame.version} of the protocol, and this release speaks "
                f"version {VERSION}. {_UPDATE}"
            )
        self._raise_if_failure(frame)
        if frame.kind != Kind.REPLY + Kind.HELLO:
            raise garbled("it does not answer the greeting")
        hello = Hello.decode(frame.payload)
        if hello.layout != layout_checksum():
            raise Unsupported(f"it was built with the header of another release. {_UPDATE}")
        return hello

    def _greet_once(self, deadline: float) -> Frame | None:
        self._send(Kind.HELLO)
        while frame := self._next_frame(_SMALL_FRAME_BYTES, deadline):
            if frame.version != VERSION or frame.kind != Kind.BOOT:
                break
        return frame

    def _greet_board(self, deadline: float) -> Frame | None:
        """A board may be booting, or be in the middle of an earlier request or reply."""
        assert self._link is not None
        padding = 0
        while time.monotonic() < deadline:
            self._link.send(bytes(padding))  # Zeros complete a request that was cut.
            self._send(Kind.HELLO)
            until = time.monotonic() + _GREETING_SECONDS + padding / self._link.bytes_per_second
            while (now := time.monotonic()) < deadline and (now < until or self._reader.unfinished):
                frame = self._next_frame(_SMALL_FRAME_BYTES, min(now + _GREETING_SECONDS, deadline))
                if frame is None:
                    continue
                is_answer = frame.sequence == self.sequence and frame.kind != Kind.BOOT
                if is_answer or frame.version != VERSION:
                    return frame
            padding = min(4 * padding + 64, _SMALL_FRAME_BYTES)
        return None

    def _send(self, kind: Kind, payload: bytes = b"") -> None:
        assert self._link is not None
        self.sequence = self.sequence % 0xFFFF + 1
        self._link.send(Frame(kind, self.sequence, payload).encode())

    def _next_frame(self, most: int, deadline: float) -> Frame | None:
        assert self._link is not None
        while (frame := self._reader.next(most)) is None:
            if (seconds := deadline - time.monotonic()) <= 0:
                return None
            try:
                self._reader.feed(self._link.receive(seconds))
            except EOFError:
                symptom = self._link.describe_end()
                cut = " in the middle of a frame" if self._reader.unfinished else ""
                raise Crashed(f"{symptom}{cut}.{self.printed(0)}", symptom=symptom) from None
        return frame

    def _raise_if_failure(self, frame: Frame) -> None:
        if frame.kind == Kind.REFUSED:
            symptom = "a garbled request"
            raise BackendError(f"{symptom}: {text_of(frame.payload[:200])}.", symptom=symptom)
        if frame.kind == Kind.FAULT:
            report = FaultReport.decode(frame.payload)
            symbols = self.settings.symbols or self.settings.library
            evidence = describe_stack(report.stack, symbols) + self.printed(0)
            symptom = f"it crashed with {report.what}"
            fault = Faulted(f"{symptom}.{evidence}", symptom=symptom)
            fault.report, fault.evidence = report, evidence
            raise fault

    def _timed_out(
        self, timeout: float, advice: str = "If it is only slow, raise `timeout`."
    ) -> Error:
        if self._reader.unfinished:
            symptom = "a cut frame"
            problem = f"{symptom}: it stopped after {self._reader.unfinished:,} bytes."
            return TimedOut(problem + self.printed(), symptom=symptom)
        symptom = f"it hung, or its answer was lost: nothing came in {timeout:g} s"
        return TimedOut(f"{symptom}. {advice}{self.printed()}", symptom=symptom)

    @contextmanager
    def _stopping_on_failure(self) -> Iterator[None]:
        """After any failure, even Ctrl-C, a late reply could be taken for the next one."""
        try:
            yield
        except BaseException:
            self.has_failed = True
            self.stop()
            raise

    def _record(self, text: bytes) -> None:
        if self.settings.echo:
            sys.stderr.write(text.decode(errors="replace"))
        self._log += text
        del self._log[:-_LOG_BYTES]

    def _file_times(self) -> list[int]:
        """When the library, or each executable that the command names, was last built."""
        times = []
        for name in filter(None, (self.settings.library, *self.settings.command)):
            with suppress(OSError):
                path = self.settings.folder / name
                if path.is_file() and (self.settings.library or os.access(path, os.X_OK)):
                    times.append(path.stat().st_mtime_ns)
        return times
