"""Byte streams to a target. No call waits beyond the time that it is given."""

import os
import re
import selectors
import shutil
import signal
import subprocess
import sys
import time
import weakref
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from onert_core.targets.settings import TargetSettings
from onert_core.util.errors import Unsupported
from onert_core.util.processes import describe_exit

_CHUNK = 1 << 16
_EXIT_SECONDS = 1.0
_RESET_SECONDS = 120.0

_LOAD_LIBRARY = """\
import ctypes, sys
try:
    serve = ctypes.CDLL(sys.argv[1]).oc_host_main
except OSError as error:
    sys.exit(str(error))
except AttributeError:
    sys.exit("The library has no oc_host_main. Link oc_server.c and oc_host.c into it.")
sys.exit(serve())
"""
_SANITIZER_DEFAULTS = {
    "ASAN_OPTIONS": "detect_leaks=0",
    "UBSAN_OPTIONS": "halt_on_error=1:print_stacktrace=1",
}


class Link:
    """Writes what is queued while it waits for bytes, so that neither side blocks the other."""

    bytes_per_second = float("inf")
    close: Callable[[], object]

    def __init__(self, reader: int, writer: int) -> None:
        self._reader, self._writer = reader, writer
        self._side_channels: dict[int, Callable[[bytes], None]] = {}
        self._queued = memoryview(b"")
        os.set_blocking(writer, False)

    def send(self, content: bytes) -> None:
        self._queued = memoryview(bytes(self._queued) + content)

    def receive(self, seconds: float) -> bytes:
        """The bytes that arrive next, which may be none. Raises `EOFError` at the stream's end."""
        wanted = dict.fromkeys((self._reader, *self._side_channels), selectors.EVENT_READ)
        if self._queued:
            wanted[self._writer] = wanted.get(self._writer, 0) | selectors.EVENT_WRITE
        with selectors.DefaultSelector() as selector:
            for descriptor, events in wanted.items():
                selector.register(descriptor, events)
            ready = selector.select(max(seconds, 0))
        received = None
        for key, events in ready:
            if events & selectors.EVENT_WRITE and key.fd == self._writer:
                self._write()
            if events & selectors.EVENT_READ and key.fd == self._reader:
                received = _read(key.fd)
            elif key.fd in self._side_channels:
                self._read_side_channel(key.fd)
        if received == b"":
            raise EOFError
        return received or b""

    def describe_end(self) -> str:
        """Why the stream ended."""
        return "the port was closed"

    def _write(self) -> None:
        try:
            self._queued = self._queued[os.write(self._writer, self._queued[:_CHUNK]) :]
        except BlockingIOError:
            pass
        except OSError:  # The other side is gone. Reading tells why.
            self._queued = memoryview(b"")

    def _read_side_channel(self, descriptor: int) -> None:
        if (text := _read(descriptor)) == b"":
            del self._side_channels[descriptor]
        elif text:
            self._side_channels[descriptor](text)


class ProcessLink(Link):
    """A program's stdin and stdout. Its stderr goes to `log`."""

    def __init__(
        self, command: Sequence[str], folder: Path, log: Callable[[bytes], None], **variables: str
    ) -> None:
        # This shell ends the whole process group when its stdin closes, even if we are killed.
        pipe = subprocess.PIPE
        leader = subprocess.Popen(
            ["/bin/sh", "-c", "read _; kill -9 0"], stdin=pipe, process_group=0
        )
        processes = [leader]
        self.close = weakref.finalize(self, _end_group, os.getpid(), processes)
        try:
            self._process = process = subprocess.Popen(
                command,
                cwd=folder,
                env=_SANITIZER_DEFAULTS | os.environ | variables,
                stdin=pipe,
                stdout=pipe,
                stderr=pipe,
                process_group=leader.pid,
            )
        except OSError as error:
            self.close()
            raise Unsupported(
                f"cannot run {command[0]}: {error.strerror}. Install it, or correct the command."
            ) from None
        processes.append(process)
        assert process.stdin and process.stdout and process.stderr
        super().__init__(process.stdout.fileno(), process.stdin.fileno())
        os.set_blocking(process.stderr.fileno(), False)
        self._side_channels[process.stderr.fileno()] = log

    def describe_end(self) -> str:
        deadline = time.monotonic() + _EXIT_SECONDS
        while time.monotonic() < deadline and (self._side_channels or self._process.poll() is None):
            for descriptor in [*self._side_channels]:
                self._read_side_channel(descriptor)
            time.sleep(0.001)
        status = self._process.poll()
        return "it closed its stdout" if status is None else f"it {describe_exit(status)}"


class SerialLink(Link):
    def __init__(self, path: Path, baud: int) -> None:
        try:
            import serial
        except ImportError:
            raise Unsupported('it needs pyserial: pip install "onert-core[serial]".') from None
        try:
            port = serial.Serial(str(path), baud, exclusive=True)
        except (OSError, ValueError) as error:
            raise Unsupported(
                f"cannot open {path}: {error}. Check the name, and that nothing else uses the port."
            ) from None
        super().__init__(port.fileno(), port.fileno())
        self.bytes_per_second = baud / 10
        self.close = weakref.finalize(self, port.close)


def open_link(settings: TargetSettings, log: Callable[[bytes], None]) -> Link:
    if settings.serial:
        return SerialLink(settings.serial, settings.baud)
    if not (library := settings.library):
        return ProcessLink(settings.command, settings.folder, log)
    if not library.is_file():
        raise Unsupported(f"{library} does not exist. Build it first.")
    worker = [sys.executable, "-I", "-S", "-c", _LOAD_LIBRARY, str(library)]
    return ProcessLink(worker, settings.folder, log, **_preload(library))


def run_reset_command(settings: TargetSettings) -> None:
    try:
        subprocess.run(
            settings.reset,
            cwd=settings.folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_RESET_SECONDS,
            check=True,
        )
    except (OSError, subprocess.SubprocessError) as error:
        raise Unsupported(f"its reset command failed: {error}") from None


def _preload(library: Path) -> dict[str, str]:
    """AddressSanitizer's runtime works only if it is loaded before the interpreter."""
    if b"__asan_init" not in library.read_bytes() or not shutil.which("ldd"):
        return {}
    needed = subprocess.run(["ldd", library], capture_output=True, text=True, check=False).stdout
    return {"LD_PRELOAD": " ".join(re.findall(r"=> (\S*asan\S*)", needed))}


def _read(descriptor: int) -> bytes | None:
    try:
        return os.read(descriptor, _CHUNK)
    except BlockingIOError:
        return None
    except OSError:  # A port that was unplugged gives an error in place of an end.
        return b""


def _end_group(owner: int, processes: Sequence[subprocess.Popen[bytes]]) -> None:
    if os.getpid() == owner:  # A forked child only closes its copies of the pipes.
        with suppress(OSError):
            os.killpg(processes[0].pid, signal.SIGKILL)
        processes[-1].kill()  # It may have left the group.
    for process in processes:
        for stream in filter(None, (process.stdin, process.stdout, process.stderr)):
            stream.close()
        process.wait()
