from collections.abc import Iterator
from itertools import chain, islice

from django.http import Http404, StreamingHttpResponse

from triage.reports.connections import SMALL_TRANSFER_BYTES, current_peer, release_connection
from triage.reports.logs import read_chunks
from triage.reports.models import Report, ReportFile


def log_response(report: Report, file_name: str | None = None) -> StreamingHttpResponse:
    """The redacted text of one file, or of all: several are headed by their names, as `tail` does it."""
    if report.log_deleted_at:
        raise Http404("This report's log has been deleted; its diagnosis remains.")
    files = [file for file in report.files.all() if file_name in (None, file.name)]
    if not files:
        raise Http404("This report has no file of that name.")
    release_connection()
    if sum(file.size for file in files) > SMALL_TRANSFER_BYTES and (peer := current_peer.get()):
        peer.begin_large_transfer()
    chunks = read_chunks(files[0]) if len(files) == 1 else _headed(files)
    try:
        # Past a heading and into the text, while a failure of the storage can still be the answer's status.
        begun = list(islice(chunks, 2))
    except FileNotFoundError:
        raise Http404("This report's log is missing from the storage; its diagnosis remains.") from None
    return StreamingHttpResponse(chain(begun, chunks), content_type="text/plain; charset=utf-8")


def _headed(files: list[ReportFile]) -> Iterator[bytes]:
    for file in files:
        yield f"==> {file.name} <==\n".encode()
        yield from read_chunks(file)
        yield b"\n"
