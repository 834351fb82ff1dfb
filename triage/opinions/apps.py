from importlib import import_module

from django.apps import AppConfig


class OpinionsConfig(AppConfig):
    name = "triage.opinions"

    def ready(self) -> None:
        import_module("triage.opinions.scrubbing")  # Its receiver.
