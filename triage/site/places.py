import threading
import time
from collections import OrderedDict
from typing import Generic, TypeVar

T = TypeVar("T")


class Places(Generic[T]):
    """A semaphore that knows its holders.

    Places go to those that have waited longest or, `from_both_ends`, to them and to the newest by turns: a newcomer
    then need not sit out a whole burst, and nobody starves.
    """

    def __init__(self, count: int, *, from_both_ends: bool = False) -> None:
        self._count, self._from_both_ends, self._newest_next = count, from_both_ends, False
        self._held_since: dict[T, float] = {}
        self._queue: OrderedDict[T, threading.Event] = OrderedDict()
        self._lock = threading.Lock()

    def ask(self, who: T, granted: threading.Event) -> bool:
        """If there is no place now, `granted` is set when there is."""
        with self._lock:
            if who in self._held_since or len(self._held_since) < self._count:
                self._held_since.setdefault(who, time.monotonic())
                return True
            granted.clear()
            self._queue[who] = granted
            return False

    def take(self, who: T) -> None:
        """Even if there is none."""
        with self._lock:
            self._held_since.setdefault(who, time.monotonic())

    def leave(self, who: T) -> None:
        with self._lock:
            self._held_since.pop(who, None)
            self._queue.pop(who, None)
            while self._queue and len(self._held_since) < self._count:
                following, granted = self._queue.popitem(last=self._newest_next)
                self._newest_next = self._from_both_ends and not self._newest_next
                self._held_since[following] = time.monotonic()
                granted.set()

    def holders(self, for_seconds: float = 0) -> list[T]:
        with self._lock:
            return [who for who, since in self._held_since.items() if time.monotonic() - since >= for_seconds]

    def lacking(self) -> int:
        with self._lock:
            return len(self._held_since) + len(self._queue) - self._count
