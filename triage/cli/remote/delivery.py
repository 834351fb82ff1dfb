"""Sends a parcel, and says what went wrong instead of raising: our outage must never hide the user's failure."""

from dataclasses import dataclass

from triage.analysis.changes import Change
from triage.analysis.diagnosis import Diagnosis
from triage.cli.exits import say
from triage.cli.remote.client import Client, NotSent, Refused
from triage.cli.remote.parcel import Parcel
from triage.formats.opinion import Opinion


@dataclass
class Delivery:
    url: str | None = None  # None: not sent.
    diagnosis: Diagnosis | None = None  # None: the server did not give one.
    changes: list[Change] | None = None
    refused: bool = False
    opinion: Opinion | None = None  # One that its issue already has.


def deliver(client: Client, parcel: Parcel, *, wait: bool, progress: bool = False) -> Delivery:
    try:
        report = client.send(parcel, wait=wait, progress=progress)
    except NotSent as error:
        say(f"the upload failed: {error}.")
        return Delivery(refused=isinstance(error, Refused))
    if not wait:
        return Delivery(report.url)
    try:
        report = client.wait_for(report)
    except NotSent as error:
        say(f"the log was sent, but then {error}.")
        return Delivery(report.url)
    if report.diagnosis:
        return Delivery(report.url, parcel.with_own_notes(report.diagnosis), report.changes, opinion=report.opinion)
    if report.status == "error":
        say(f"the server could not analyse the log: {report.error}")
    else:
        say(f"the log was sent, but the server has not analysed it after {client.patience:g} seconds.")
    return Delivery(report.url)
