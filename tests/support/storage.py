"""The real log storage, with a way to have something happen at the moment it is used."""

from contextlib import contextmanager

from triage.reports.disk import DurableStorage


class EventfulStorage(DurableStorage):
    def __init__(self, **options):
        super().__init__(**options)
        self._events = {}

    @contextmanager
    def on(self, operation, event, *, once=False):
        """`event` is an error to raise or a function of the object's name."""
        self._events[operation] = (event, once)
        try:
            yield
        finally:
            self._events.pop(operation, None)

    def save(self, name, *args, **kwargs):
        name = super().save(name, *args, **kwargs)
        self._happen("save", name)
        return name

    def open(self, name, mode="rb"):
        opened = super().open(name, mode)  # First, so that it stays readable if the event deletes it.
        try:
            self._happen("open", name)
        except BaseException:
            opened.close()
            raise
        return opened

    def delete(self, name):
        self._happen("delete", name)
        super().delete(name)

    def _happen(self, operation, name):
        event, once = self._events.get(operation, (None, False))
        if once:
            del self._events[operation]
        if isinstance(event, BaseException):
            raise event
        if event:
            event(name)
