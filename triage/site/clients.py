"""A web process's connections, and what each may cost it while its peer is slow.

One measure serves throughout: how long we have waited for the peer since it last moved STEP_BYTES. Past the deadline
it is dropped, and when connections or memory run short, those that have stalled longest go first.
"""

import select
import socket
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from django.conf import settings

from triage.reports.connections import SMALL_TRANSFER_BYTES, release_connection
from triage.site.places import Places

STEP_BYTES = 32 * 2**10
KEEP_ALIVE_SECONDS = 75  # Longer than proxies keep a connection, so that we never close one just as it is used.
LINGER_SECONDS = 5
LARGE_TRANSFERS = 64  # At once. Each holds a few megabytes, for as long as its peer takes.
CROWDED_STALL_SECONDS = 2  # What a large transfer gets for a step while another waits for its place.
TURNS = 3  # Requests that begin their work at once.
TURN_SECONDS = 0.25  # After this, or once it waits for something, a request goes on without its turn.


class Stalled(TimeoutError):
    """The peer was too slow."""


class HeadTooLong(Exception):
    """The request's line and headers."""


class Shares:
    """What the connections of one process share."""

    def __init__(self) -> None:
        self.large_transfers: Places[Client] = Places(LARGE_TRANSFERS)
        # Hundreds of requests that began together would all fight for the interpreter and the database, and the next
        # to arrive would finish last.
        self.turns: Places[Client | int] = Places(TURNS, from_both_ends=True)

    def make_room(self) -> None:
        drop_most_stalled(self.large_transfers.holders(), self.large_transfers.lacking(), CROWDED_STALL_SECONDS)
        for holder in self.turns.holders(for_seconds=TURN_SECONDS):
            self.turns.leave(holder)

    def hold_back_work(self, held: bool) -> None:
        """While a burst is accepted, which is quick only with the interpreter to itself."""
        for turn in range(TURNS):
            (self.turns.take if held else self.turns.leave)(turn)


def drop_most_stalled(clients: Iterable["Client"], count: int, past_seconds: float) -> None:
    """Those that are on their way out already count among the dropped."""
    if count > 0:
        for client in sorted(clients, key=lambda client: (client.dropped, client.stall()), reverse=True)[:count]:
            client.drop_if_stalled(past_seconds)


class Client:
    """Stands in for the socket. Its own thread calls everything but `stall` and `drop_if_stalled`."""

    def __init__(self, sock: socket.socket, shares: Shares) -> None:
        self._socket, self._shares = sock, shares
        self._lock = threading.Lock()
        self._waiting: tuple[float, int] | None = None  # Since when, and the `shutdown` that ends the wait.
        self._stalled = 0.0
        self._moved = self._received = 0
        self._idle_seconds: int = settings.STALL_SECONDS
        self._woken = threading.Event()
        self.head_limit: int | None = None  # While a head is read.
        self.dropped = self.answered = False
        sock.setblocking(False)
        # Otherwise the kernel takes megabytes at a time, and a slow reader looks like a silent one.
        with suppress(OSError):
            sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NOTSENT_LOWAT, 2 * STEP_BYTES)

    @property
    def is_idle(self) -> bool:
        """No request is under way."""
        return not (self._received or self.answered) and self.head_limit is not None

    def expect_request(self, head_limit: int) -> None:
        if self.answered:
            self._idle_seconds = KEEP_ALIVE_SECONDS
        self.head_limit, self.answered = head_limit, False
        self._stalled, self._moved, self._received = 0, 0, 0

    def recv(self, size: int) -> bytes:
        if self.head_limit is not None and self._received > self.head_limit:
            raise HeadTooLong
        if self._received > SMALL_TRANSFER_BYTES and not self.answered:
            self.begin_large_transfer()
        while not self.dropped:
            try:
                data = self._socket.recv(size)
            except BlockingIOError:
                self._wait(select.POLLIN, self._idle_seconds if self.is_idle else settings.STALL_SECONDS)
                continue
            self._count(len(data))
            self._received += len(data)
            return data
        raise Stalled

    def sendall(self, data: bytes) -> None:
        if len(data) > SMALL_TRANSFER_BYTES:
            self._shares.large_transfers.take(self)  # The memory is taken already.
        rest = memoryview(data)
        while not self.dropped:
            try:
                sent = self._socket.send(rest)
            except BlockingIOError:
                self._wait(select.POLLOUT, settings.STALL_SECONDS)
                continue
            self._count(sent)
            self.answered = True
            if not (rest := rest[sent:]):
                return
        raise Stalled

    def send(self, data: bytes) -> None:
        """gunicorn's `100 Continue`, which is not yet the answer."""
        self.sendall(data)
        self.answered = False

    def wait_for_turn(self) -> None:
        if not self._shares.turns.ask(self, self._woken):
            self._woken.wait()

    def begin_large_transfer(self) -> None:
        if not self._shares.large_transfers.ask(self, self._woken):
            with self._blocked(socket.SHUT_RD):
                self._woken.wait()
            self._stalled = 0  # That wait was none of the peer's doing.
            if not self.dropped:
                self.wait_for_turn()

    def step_aside(self) -> None:
        self._shares.large_transfers.leave(self)
        self._shares.turns.leave(self)

    def stall(self) -> float:
        """0 while we are not waiting: the time that we take never counts."""
        waiting = self._waiting
        return self._stalled + time.monotonic() - waiting[0] if waiting else 0

    def drop_if_stalled(self, past_seconds: float) -> None:
        with self._lock, suppress(OSError):
            if self._waiting and self.stall() > past_seconds:
                self.dropped = True
                self._woken.set()
                self._socket.shutdown(self._waiting[1])

    def close(self, last_words: bytes = b"") -> None:
        """Reads on for a while: closing on a peer that is still sending would wipe out our answer."""
        self.step_aside()
        with self._socket, suppress(OSError):
            self._socket.send(last_words)
            self._socket.shutdown(socket.SHUT_WR)
            if self.is_idle:
                return
            self.expect_request(0)
            deadline = time.monotonic() + min(LINGER_SECONDS, settings.STALL_SECONDS)
            while not self.dropped and (left := deadline - time.monotonic()) > 0:
                self._wait(select.POLLIN, self._stalled + left)
                if not self._socket.recv(SMALL_TRANSFER_BYTES):
                    return

    def _count(self, moved: int) -> None:
        self._moved += moved
        if self._moved >= STEP_BYTES or self.is_idle:
            self._stalled, self._moved = 0, 0

    def _wait(self, event: int, patience: float) -> None:
        poll = select.poll()
        poll.register(self._socket, event)
        with self._blocked(socket.SHUT_RD if event == select.POLLIN else socket.SHUT_RDWR):
            if self._stalled >= patience or not poll.poll((patience - self._stalled) * 1000):
                self.dropped = True

    @contextmanager
    def _blocked(self, how_to_end: int) -> Iterator[None]:
        release_connection()
        self._shares.turns.leave(self)
        started = time.monotonic()
        self._waiting = (started, how_to_end)
        try:
            yield
        finally:
            with self._lock:
                self._waiting = None
                self._stalled += time.monotonic() - started
