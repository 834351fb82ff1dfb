"""How a run's outcome and root cause are chosen: by structure alone, in named steps that run in this order.

1. EXCUSES set aside the errors that the server got past. The first that applies to an error decides.
2. If no error is left that proves a failure, ENDINGS look for a run that failed without one.
3. Otherwise PREFERENCES narrow the rest down to the cause. Each gives the errors that it prefers, or nothing.
"""

import re
from collections.abc import Callable
from enum import IntEnum, auto

from triage.analysis.catalog import Meaning, is_server
from triage.analysis.catalog.categories import has_trait
from triage.analysis.findings.finding import Finding
from triage.analysis.incident.fingerprint import says_the_same
from triage.analysis.incident.steps import Contest, Step, Steps
from triage.analysis.incident.timeline import NEARBY, Timeline, enters_engine, is_script, is_uncaught, passes_through
from triage.analysis.lines.syntax import LOUD_LEVELS, QUIET_LEVELS
from triage.analysis.tables import INCIDENT, LINES

EXCUSES = Steps[Callable[[Timeline, Finding], object]]()
ENDINGS = Steps[Callable[[Timeline], Finding | None]]()
PREFERENCES = Steps[Callable[[Contest], list[Finding]]]()
NOT_FATAL = Step("not-fatal", "Nothing shows that the server went down with it.")
ONLY_ERROR = Step("only-error", "It is the only error that the server did not get past.")

_RETRY_LINES, _SUSPECT_LINES = 5, 30
_LAST_WORDS = 2  # A crash needs no earlier error, so only the lines right above it are suspected.
# Loading a large model is slow, so waiting for that gets more time.
_STUCK_SECONDS, _STUCK_LOAD_SECONDS, _STUCK_REPEATS = 115, 600, 60
_INCIDENT_SECONDS = 1900  # A rank waits for another for half an hour at most.


@EXCUSES.step("The server ran until the time limit that it was given.", "independent")
def planned_end(run: Timeline, error: Finding) -> object:
    return run.is_planned_end(error)


@EXCUSES.step("A later line shows that it was resolved.", "harmless")
def resolved(run: Timeline, error: Finding) -> object:
    until = error.sign.until
    return until and any(re.search(until, one.text) for one in run.findings if one.order > error.last_order)


@EXCUSES.step("Another line shows that it does no harm.", "harmless")
def shown_harmless(run: Timeline, error: Finding) -> object:
    patterns = (one.sign.explains for one in run.all(Meaning.HARMLESS) if one.sign.explains)
    return any(re.search(pattern, error.text) for pattern in patterns)


@EXCUSES.step("The platform's verdict holds wherever it stands.")
def platform_verdict(run: Timeline, error: Finding) -> object:
    return error.sign.outside


@EXCUSES.step("It stands before the launch, so it is no line of this run.", "context")
def before_the_launch(run: Timeline, error: Finding) -> object:
    return run.start and error.order < run.start.order and not error.frames


@EXCUSES.step("The engine tried again another way, and that worked.", "harmless")
def retried(run: Timeline, error: Finding) -> object:
    retries = (one.order for one in run.all(Meaning.FALLBACK) if "retrying" in one.text)
    retry = next((order for order in retries if 0 < order - error.last_order <= _RETRY_LINES), None)
    return retry and (became_ready(run, error) or all(one.last_order < retry for one in run.errors))


@EXCUSES.step("The server became ready after it.", "independent")
def became_ready(run: Timeline, error: Finding) -> object:
    return run.ready and error.last_order < run.ready.order


@EXCUSES.step("The job says that it failed, whatever became of the server.")
def job_failed(run: Timeline, error: Finding) -> object:
    return error.sign.of_job


@EXCUSES.step("The server had been asked to stop.", "harmless")
def asked_to_stop(run: Timeline, error: Finding) -> object:
    if not (stop := run.requested_stop):
        return False
    if error.order <= stop.order:
        return run.came_with_the_signal(error, stop)
    return run.was_up or error.meaning not in (Meaning.CAUSE, Meaning.CRASH) or has_trait(error.category, "blank")


@EXCUSES.step("One request was rejected for its content.", "harmless")
def rejected_request(run: Timeline, error: Finding) -> object:
    is_pasted = not run.was_up and (error.type or error.record.site is None)
    is_all_there_is = is_pasted or is_uncaught(error) or (error.frames and run.failing_requests)
    return error.meaning is Meaning.REQUEST and not is_all_there_is


@EXCUSES.step("Only some requests failed.", "independent")
def some_requests(run: Timeline, error: Finding) -> object:
    return error.meaning is Meaning.UNSERVED and run.was_up and not (run.failing_requests or run.death)


@EXCUSES.step("A process died of it.")
def fatal(run: Timeline, error: Finding) -> object:
    return error.fatal


@EXCUSES.step("The program caught it and went on.", "independent")
def caught(run: Timeline, error: Finding) -> object:
    if error.record.level not in QUIET_LEVELS or is_uncaught(error) or not error.type:
        return False
    # With no prefix of its own it has the level of the line before it, which may stand there by chance.
    return error.record.site is not None or run.causes_after(error) or (run.was_up and not run.death)


@EXCUSES.step("It comes from another program or thread than the server.", "independent")
def side_job(run: Timeline, error: Finding) -> object:
    if not error.frames or passes_through(error, INCIDENT.SIDE_THREAD):
        return error.frames
    if error.frames[0].path.endswith("/multiprocessing/resource_tracker.py"):
        return True
    others = (one for one in run.all(Meaning.CAUSE) if one.frames and not passes_through(one, INCIDENT.SIDE_PROGRAM))
    return passes_through(error, INCIDENT.SIDE_PROGRAM) and any(others)


@EXCUSES.step("A server does not outlive a fault of its GPU, whatever it still answers.")
def device_fault(run: Timeline, error: Finding) -> object:
    is_certain = error.meaning is not Meaning.LOGGED or error.record.level in LOUD_LEVELS
    is_late = run.ready or run.served < error.last_order
    return run.was_up and has_trait(error.category, "device") and is_certain and is_late


@EXCUSES.step("The server answered requests after it.", "independent")
def served_after(run: Timeline, error: Finding) -> object:
    return error.last_order < run.served


@EXCUSES.step("One request was rejected for its content.", "harmless")
def answered_4xx(run: Timeline, error: Finding) -> object:
    is_answered = run.rejected and run.rejected.last_order > error.last_order
    return not run.death and is_answered and passes_through(error, INCIDENT.REQUEST_HANDLER)


@EXCUSES.step("Every request after it fails.")
def requests_fail(run: Timeline, error: Finding) -> object:
    return run.failing_requests and error.meaning is not Meaning.ECHO


@EXCUSES.step("It comes from a test that runs beside the server.", "independent")
def test_beside(run: Timeline, error: Finding) -> object:
    return run.was_up and not run.death and error.frames and INCIDENT.TEST_CODE.search(error.frames[-1].path)


@EXCUSES.step(NOT_FATAL.reason, "independent")
def server_stayed_up(run: Timeline, error: Finding) -> object:
    # Go and Rust programs print `Error: ...` as they exit.
    is_final_word = error.record.site is None and error.text.startswith("Error: ")
    # A rank that has lost a peer cannot take another step.
    is_mild_echo = error.meaning is Meaning.ECHO and not (error.type and error.category == "distributed")
    is_mild = is_mild_echo or (error.meaning is Meaning.LOGGED and not is_final_word)
    return run.was_up and not run.death and (is_mild or (run.stop and passes_through(error, INCIDENT.REQUEST_HANDLER)))


@EXCUSES.step("The launch went on to its next phase after it.", "independent")
def launch_went_on(run: Timeline, error: Finding) -> object:
    # One rank's traceback is not undone by another rank's progress.
    processes = [] if error.meaning is Meaning.LOGGED else error.tally.processes
    later = (one for one in run.advances if one.order > error.last_order and one.file == error.file)
    if error.type and run.last_exit > error.last_order and not run.death:  # A dying process still draws its bars.
        later = (one for one in later if not one.sign.routine)
    return not is_uncaught(error) and any(not processes or one.record.process in processes for one in later)


def proves_failure(run: Timeline, error: Finding) -> bool:
    """A line that only looks like an error must be loud, or name a kind of failure, or end the log: two of three."""
    if error.meaning is not Meaning.LOGGED or run.failing_requests:
        return True
    is_loud = error.record.level in LOUD_LEVELS or LINES.SAYS_ERROR.match(error.text) or error.type
    is_described, since = error.category != "unknown", run.end - error.last_order
    return bool(is_loud and (since < NEARBY or is_described)) or (is_described and since < 3)


@ENDINGS.step("The launch repeats this line and gets no further.")
def stuck(run: Timeline) -> Finding | None:
    def is_stuck(waiting: Finding) -> bool:
        if waiting.sign.brief:
            return False
        if run.ready and waiting.phase == "load":  # The others have loaded the same model.
            return waiting.tally.count > 1
        if not (waiting.time and waiting.tally.last_time):
            return waiting.tally.count >= _STUCK_REPEATS
        patience = _STUCK_LOAD_SECONDS if waiting.phase == "load" else _STUCK_SECONDS
        return waiting.tally.count >= 3 and waiting.tally.last_time.since(waiting.time) >= patience

    return next((one for one in run.all(Meaning.WAITING) if one.last_order > run.last_progress and is_stuck(one)), None)


@ENDINGS.step("Every request fails, up to the end of the log.")
def only_failures(run: Timeline) -> Finding | None:
    return run.failing_requests


@ENDINGS.step("The log ends at a step that takes a minute at most, so the launch hangs there.")
def hangs(run: Timeline) -> Finding | None:
    facts = (one for one in run.own_lines if one.sign.brief or (one.meaning.is_fact and (one.signed_by or one.phase)))
    last = max(facts, key=lambda one: one.last_order, default=None)
    # The log of a crash loop may be taken at any moment of a launch.
    return last if last and last.sign.brief and not (run.was_up or run.is_cancelled or run.is_restart) else None


@ENDINGS.step("The server was stopped before it was ready.")
def stopped_early(run: Timeline) -> Finding | None:
    if not (stop := run.stop) or run.was_up or run.is_cancelled:
        return None
    return stop if stop.frames or any(one.meaning.is_progress for one in run.findings) else None


@ENDINGS.step("The launch gets no further than this warning, which NCCL or CUDA gives as one of its calls fails.")
def call_failed(run: Timeline) -> Finding | None:
    warnings = (one for one in run.all(Meaning.CLUE) if one.sign.kind in ("nccl_error", "cuda_error"))
    return None if run.was_up else next((one for one in warnings if one.order > run.last_progress), None)


@ENDINGS.step("The process ended in the middle of this batch.")
def cut_short(run: Timeline) -> Finding | None:
    batch = run.last(Meaning.ALIVE)
    if run.stop or not (batch and batch.sign.unfinished) or run.served > batch.last_order:
        return None
    return batch if run.last_exit > batch.last_order else None


class Says(IntEnum):
    """How much an error says about why, from most to least."""

    CAUSE = auto()  # An exception with frames or a log prefix, a line known to be fatal, a cause that a wrapper quotes.
    QUOTED = auto()  # A bare exception line, which may be prose.
    DESCRIBED = auto()  # Another error line whose words give a category.
    CRASH = auto()
    HINT = auto()  # A time-out, a SIGKILL, or any other error line just before the death.
    STACK = auto()
    WHO_DIED = auto()
    DESCRIBED_ECHO = auto()
    RAISED_WRAPPER = auto()
    WRAPPER = auto()
    ECHO = auto()
    ANNOUNCEMENT = auto()
    JOB = auto()


# Any other meaning says as much as its namesake, or else as little as an echo.
_SAYS = {"REQUEST": Says.CAUSE, "UNSERVED": Says.DESCRIBED, "TIMEOUT": Says.HINT, **Says.__members__}


def _says(contest: Contest, error: Finding) -> Says:
    if error.meaning is Meaning.LOGGED:
        death = contest.death
        until_death = death.order - error.last_order if death else 0
        if error.error and error.error.message.endswith(":") and error.category == "unknown":
            return Says.ANNOUNCEMENT
        if death and error.order > death.order and abs(until_death) >= NEARBY:
            return Says.ECHO
        if death and death.meaning is Meaning.CRASH and death.frames and has_trait(error.category, "aftermath"):
            return Says.HINT  # A stack shows where it crashed; a complaint that it got past shows less.
        return Says.DESCRIBED if error.category != "unknown" else Says.HINT if 0 <= until_death < NEARBY else Says.ECHO
    if error.meaning is Meaning.KILL:
        # A job may print the server's log only after the shell has reported its death.
        kills = (one for one in contest.run.errors if one.sign.kills_tree)
        return Says.ECHO if any(one.order < error.order or not error.signed_by for one in kills) else Says.HINT
    if error.sign.of_job and error.meaning.is_vague:
        return Says.JOB
    if error.sign.names_the_dead:
        return Says.WHO_DIED
    if error.meaning is Meaning.WRAPPER:
        return Says.RAISED_WRAPPER if error.type else Says.ANNOUNCEMENT if error.text.endswith(":") else Says.WRAPPER
    if error.meaning is Meaning.ECHO and error.category in ("distributed", "build", "network"):
        return Says.DESCRIBED_ECHO
    return _SAYS.get(error.meaning.name, Says.ECHO)


@PREFERENCES.step("The launcher names another rank as the first to fail.")
def blamed_rank(contest: Contest) -> list[Finding]:
    if (rank := contest.run.blamed_rank) is None:
        return []
    own = [error for error in contest.leaders if rank in error.tally.ranks or not error.tally.ranks]
    has_reason = any(not error.meaning.is_vague and error.meaning is not Meaning.LOGGED for error in own)
    return own if has_reason else []  # Otherwise that rank's log is missing.


@PREFERENCES.step("A script or a client fails because the server has.")
def servers_own(contest: Contest) -> list[Finding]:
    scripts = [error for error in contest.leaders if is_script(error) and not error.record.stream]
    others = [error for error in contest.leaders if error not in scripts] if scripts else []
    deaths = (one for one in others if enters_engine(one) or (one.fatal and is_server(one.signed_by)))
    since = min((death.order for death in deaths), default=float("inf"))
    # A job may print the server's log only after its client has failed.
    has_fault = any(one.meaning is Meaning.CAUSE and has_trait(one.category, "device") for one in others)
    beaten = [one for one in scripts if one.order > since or (has_fault and has_trait(one.category, "aftermath"))]
    return [error for error in contest.leaders if error not in beaten]


@PREFERENCES.step(
    "An error that says what went wrong beats a crash, a signal, a time-out and a wrapper, in that order."
)
def says_most(contest: Contest) -> list[Finding]:
    says = {error: _says(contest, error) for error in contest.leaders}
    most = min(says.values())
    return [error for error in contest.leaders if says[error] is most]


@PREFERENCES.step("Nothing shows which of the files' errors came first, so this is only one of them.")
def no_order(contest: Contest) -> list[Finding]:
    firsts = list({error.file: error for error in reversed(contest.leaders)}.values())
    if len(firsts) < 2 or all(error.time for error in firsts):
        return []
    return [min(firsts, key=lambda error: (has_trait(error.category, "aftermath"), error.file))]


@PREFERENCES.step("Of errors that say as much, the first wins: the others are likely to follow from it.")
def came_first(contest: Contest) -> list[Finding]:
    first, rivals = contest.leader, contest.leaders
    if first.time and _says(contest, first) is Says.CAUSE and all(one.time and one.tally.ranks for one in rivals):
        began = first.time  # The logs of several ranks may have been joined end to end.
        rivals = [one for one in rivals if abs((one.time or began).since(began)) < _INCIDENT_SECONDS]
        return [min(rivals, key=lambda rival: (rival.time or began).since(began))]
    return [first]


@PREFERENCES.step("What breaks after a process has crashed, been killed or hung, breaks because of that.")
def aftermath(contest: Contest) -> list[Finding]:
    leader = contest.leader
    if not has_trait(leader.category, "aftermath") or _says(contest, leader) >= Says.CRASH:
        return []
    earlier = [one for one in contest.live if one.order < leader.order and one.meaning is not Meaning.LOGGED]
    if enters_engine(leader) and has_trait(leader.category, "blank"):
        # Children whose parent was killed lose their pipes, and no more: this was printed from the server's own log.
        earlier = [one for one in earlier if one.meaning is not Meaning.KILL or one.signed_by]
    return [error for error in earlier if _says(contest, error) in (Says.CRASH, Says.HINT)][:1]


@PREFERENCES.step("Of the lines that say the same, the one with the traceback is the evidence.")
def best_evidence(contest: Contest) -> list[Finding]:
    leader = contest.leader
    least = max(min(_says(contest, error) for error in contest.live), Says.QUOTED)
    repeats = [error for error in contest.live if _says(contest, error) <= least and says_the_same(leader, error)]
    return [min([leader, *repeats], key=lambda one: (not one.frames, one.sense.secondhand, not one.type))]


@PREFERENCES.step("With only a wrapper left, an error just before the death was not survived after all.")
def not_survived_after_all(contest: Contest) -> list[Finding]:
    run, wrapper = contest.run, contest.leader
    if _says(contest, wrapper) < Says.WHO_DIED:
        return []
    return [
        error
        for error, excuse in contest.excused.items()
        if error.meaning in (Meaning.CAUSE, Meaning.REQUEST)
        and error.record.level not in QUIET_LEVELS
        and excuse.role != "context"
        and not became_ready(run, error)
        and not (error.meaning is Meaning.REQUEST and run.went_on_after(error))
        and abs(wrapper.order - error.last_order) < NEARBY
    ][-1:]


@PREFERENCES.step("No error says why the process died; this is the nearest line before it that reports a problem.")
def last_words(contest: Contest) -> list[Finding]:
    leader = contest.leader
    if _says(contest, leader) >= Says.WHO_DIED:
        death, within = contest.run.death or leader, _SUSPECT_LINES
    elif leader.meaning is Meaning.CRASH and not leader.frames:
        death, within = leader, _LAST_WORDS
    else:
        return []
    near = [one for one in contest.run.findings if 0 < death.order - one.order <= within]
    since = max((one.order for one in near if one.meaning.is_progress), default=-1)
    suspects = [one for one in near if one.meaning is Meaning.SUSPECT and one.category != "unknown"]
    return [one for one in suspects if one.order > since][-1:]


@PREFERENCES.step(
    "A compiler's, NCCL's or the kernel's line gives the reason that the error leaves out.", explains=True
)
def gives_the_reason(contest: Contest) -> list[Finding]:
    leader = contest.leader
    words = leader.error.titled(leader.error.message) if leader.error else ""

    def explains(finding: Finding) -> bool:
        sign, subject = finding.sign, finding.sense.subject
        # A compiler's later lines are not the reason for its first.
        if not sign.explains or sign.explains == leader.sign.explains or finding in contest.explained:
            return False
        if finding.meaning is not Meaning.CLUE and finding not in contest.live:
            return False
        if subject and subject.lower().replace("_", "") not in words.lower().replace("_", "")[:300]:
            return False
        # A failed CUDA start-up is reason enough for a death that shows none of its own.
        return (sign.category == "driver" and leader.meaning.is_vague) or bool(re.search(sign.explains, words))

    return [finding for finding in contest.run.findings if explains(finding)][:1]
