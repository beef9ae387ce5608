"""Ask a target which nodes it takes, and have it run one."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from weakref import WeakKeyDictionary

from onert_core.ir.graph import Node
from onert_core.plugin.backend import ANY_DTYPE
from onert_core.targets.connection import Connection
from onert_core.targets.frames import Kind
from onert_core.targets.messages import (
    MAX_ALIGNMENT,
    Hello,
    PrepareReply,
    RunReply,
    Setup,
    describe,
    run_request,
)
from onert_core.targets.settings import TargetSettings
from onert_core.util.errors import BackendError, Decline, Error

_ANSWER_BYTES = 128
_KEPT_ANSWERS = 4096
_BATCH_BYTES = 1 << 16


class Target:
    """Remembers each answer for as long as the target's build stays the same."""

    def __init__(self, settings: TargetSettings) -> None:
        self.settings = settings
        self._connection = Connection(settings)
        self.lock = self._connection.lock
        self._hello: Hello | None = None
        self._answers: dict[bytes, PrepareReply] = {}
        self._descriptions: WeakKeyDictionary[Node, dict[tuple[int, int], bytes]]
        self._descriptions = WeakKeyDictionary()

    def hello(self, timeout: float) -> Hello:
        with self.lock:
            if (hello := self._connection.start(timeout)) != self._hello:
                self._hello, self._answers = hello, {}
            return hello

    def known_hello(self, timeout: float) -> Hello:
        """As `hello`, but a target that has failed is not started again only for this."""
        with self.lock:
            return (
                self._hello if self._hello and self._connection.has_failed else self.hello(timeout)
            )

    def accept(self, node: Node, alignment: int, timeout: float) -> tuple[bytes, PrepareReply]:
        """The description and the answer of the first kernel that takes it. Raises `Decline`."""
        with self.lock:
            memory, reasons = self.hello(timeout).memory_bytes, []
            for description in self._offers(node, alignment):
                if len(description) + 8 > memory:
                    answer = PrepareReply(len(description) + 8, 0, 0, "")
                else:
                    answer = self._answers.get(description) or self._prepare([description], timeout)
                if answer.alignment > MAX_ALIGNMENT or answer.alignment.bit_count() > 1:
                    raise BackendError(
                        f"it asks for the alignment {answer.alignment}, which must be a power of "
                        f"two up to {MAX_ALIGNMENT}."
                    )
                if not answer.reason and answer.needed_bytes <= memory:
                    return description, answer
                reasons.append(answer.reason or f"it needs more than the target's {memory:,} bytes")
        raise Decline("; ".join(dict.fromkeys(reasons)) or f"no {node.op} kernel for {node.dtype}")

    def ask_ahead(self, nodes: Sequence[tuple[Node, int]], timeout: float) -> None:
        """Get the answers for many nodes, each with its alignment, in a few requests."""
        with self.lock:
            most = min(self.hello(timeout).memory_bytes // 4, _BATCH_BYTES)
            offers: list[bytes] = []
            for node, alignment in nodes:
                with suppress(Decline):
                    offers += self._offers(node, alignment)
            new = [one for one in dict.fromkeys(offers) if one not in self._answers]
            for batch in _batches([one for one in new if len(one) <= most], most):
                self._prepare(batch, timeout)

    def run(
        self, node: Node, description: bytes, inputs: Sequence[bytes], timeout: float, setup: Setup
    ) -> RunReply:
        connection, before = self._connection, self._hello
        if self.hello(timeout) != before:
            raise BackendError("the target's build changed in the middle of a call.")
        if not connection.prepared or connection.prepared[0] != description:
            earlier = self._answers.get(description)
            answer = self._prepare([description], timeout)
            # The bytes that it needs are left out, since they depend on the rest of the request.
            if earlier and answer._replace(needed_bytes=earlier.needed_bytes) != earlier:
                raise BackendError("its prepare function gave two different answers for one node.")
        assert connection.prepared is not None
        request = run_request(connection.prepared[1], setup, inputs)
        (payload,) = connection.ask(Kind.RUN, request, RunReply.size_for(node), timeout)
        reply = RunReply.decode(payload, node)
        if any(state.before.is_lower_bound or state.past.is_lower_bound for state in reply.buffers):
            connection.stop()  # The kernel may have overwritten the server's own memory.
        return reply

    def with_log(self, error: Error) -> Error:
        return type(error)(error.reason + self._connection.printed(), symptom=error.symptom)

    def _offers(self, node: Node, alignment: int) -> Iterator[bytes]:
        """The node's description for each kernel that claims it, in the table's order."""
        assert self._hello is not None
        known, fitting = self._descriptions.setdefault(node, {}), (node.dtype, ANY_DTYPE)
        for kernel, (op, dtype) in enumerate(self._hello.claims):
            if op == node.op and dtype in fitting:
                if (kernel, alignment) not in known:
                    known[kernel, alignment] = describe(node, kernel, alignment)
                yield known[kernel, alignment]

    def _prepare(self, batch: Sequence[bytes], timeout: float) -> PrepareReply:
        """Send these descriptions in one request, and return the last one's answer."""
        assert self._hello is not None
        connection = self._connection
        replies = connection.ask(Kind.PREPARE, b"".join(batch), _ANSWER_BYTES, timeout, len(batch))
        connection.prepared = (batch[0], connection.sequence) if len(batch) == 1 else None
        if len(self._answers) > _KEPT_ANSWERS:
            self._answers.clear()
        for description, answer in zip(batch, map(PrepareReply.decode, replies), strict=True):
            # The rest of a batch takes memory too, so a node that does not fit is asked for alone.
            if len(batch) == 1 or answer.needed_bytes <= self._hello.memory_bytes:
                self._answers[description] = answer
        return answer


def _batches(items: Sequence[bytes], most: int) -> Iterator[list[bytes]]:
    batch, size = list[bytes](), 0
    for item in items:
        if size + len(item) > most:
            yield batch
            batch, size = [], 0
        batch.append(item)
        size += len(item)
    if batch:
        yield batch
