"""What to collect or rerun when the log cannot settle the cause."""

from triage.analysis.catalog import Meaning, Profile
from triage.analysis.diagnosis import Phase
from triage.analysis.findings.finding import Finding
from triage.analysis.incident.verdict import Verdict

_KERNEL_LOG = (
    "Run `dmesg -T | grep -iE 'oom|killed|xid|segfault'` on the host, or `kubectl describe pod`, and add the output."
)
# One tool to a step, so that those which do not suit the run can be left out.
_HANG = [
    "While it hangs, run `py-spy dump --pid PID` on each worker.",
    "Rerun with `NCCL_DEBUG=INFO`, which shows which rank waits.",
]


def next_steps(verdict: Verdict, phase: Phase | None, profile: Profile, findings: list[Finding]) -> list[str]:
    root, hint = verdict.root, [profile.debug_hint] if profile.debug_hint else []
    if verdict.outcome == "inconclusive":
        if phase:
            return [
                f"The log ends in the {phase} phase, with no error and no readiness line. If the server is still "
                "starting, wait; otherwise send the rest of the log, with standard error.",
                f"If the process is gone, it may have been killed from outside. {_KERNEL_LOG}",
            ]
        return ["No failure was found in this text. Send the server's whole output, standard error included."]
    if not root:
        return []
    if root.meaning in (Meaning.WAITING, Meaning.TIMEOUT):
        is_gloo = "gloo" in root.text.lower()  # NCCL is not involved.
        tools = _HANG[:1] if is_gloo else list(_HANG)
        if len({finding.file for finding in findings}) > 1:
            return tools
        return ["The log shows that a process waited, but not for what. Send the logs of all ranks and nodes.", *tools]
    if not verdict.symptom_only:
        return []
    if root.meaning is Meaning.STOP:
        return [
            "The server was stopped before it was ready. Find out by whom: a start-up or liveness probe "
            "(`kubectl describe pod`), a job's time limit, or a script's time-out."
        ]
    if root.error and root.error.is_cut_off:
        return ["The traceback is cut off before its exception. Send its last lines, which hold the error."]
    if root.meaning is Meaning.KILL:
        return [f"The process was killed with SIGKILL, and the log does not say by whom. {_KERNEL_LOG}"]
    if root.meaning is Meaning.ALIVE:
        return [f"The process ended before its batch did, with no error, so it was probably killed. {_KERNEL_LOG}"]
    if root.meaning is Meaning.CRASH:
        return [
            "The process crashed in native code. Rerun with `PYTHONFAULTHANDLER=1` to see where.",
            _KERNEL_LOG,
            *hint,
        ]
    return [
        "Only a wrapper is visible: it reports that a process failed, but not why. Send the whole "
        "log from the start of "
        "the launch, with the output of every process; the cause is usually above this line.",
        f"If there is nothing above it, the process was probably killed from outside. {_KERNEL_LOG}",
        *hint,
    ]
