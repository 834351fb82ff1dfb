"""The places where a log names a user, a host or a pod. A name found in one is hidden wherever else it stands."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from triage.formats.steps import SLASH, Step, Steps
from triage.sharing.vocabulary import COMMON, FILE, MODEL, is_public_host

USER, HOST = "[user]", "[host]"
MOST_NAMES = 5000

Names = dict[str, str]  # In lower case, each with what it becomes.


@dataclass(frozen=True)
class Naming(Step):
    """Each named group of the pattern is a name; `user…` or `host…` says of what."""

    is_name: Callable[[str], bool]


def _naming(hints: Iterable[str], pattern: str, is_name: Callable[[str], bool] = bool, gate: str = "") -> Naming:
    def hide(hit: re.Match[str]) -> str:
        text = hit[0]
        for group, marker in reversed(list(_groups(hit, is_name))):
            text = text[: hit.start(group) - hit.start()] + marker + text[hit.end(group) - hit.start() :]
        return text

    return Naming(tuple(hints), re.compile(pattern, re.VERBOSE), hide, is_name, gate=re.compile(gate) if gate else None)


def _groups(hit: re.Match[str], is_name: Callable[[str], bool]) -> Iterator[tuple[str, str]]:
    for group, name in hit.groupdict().items():
        if name and is_name(name):
            yield group, USER if group.startswith("user") else HOST


def _is_uncommon(name: str) -> bool:
    return name.lower() not in COMMON and not is_public_host(name)


def _is_host(name: str) -> bool:
    is_code = name.startswith(("self.", "args.", "torch.", "os.")) or FILE.search(name)
    return _is_uncommon(name) and not is_code and not re.fullmatch(r"[\d.-]+|(?:rank|cuda|gfx|sm|v)[\d.]+|0x\w+", name)


def _looks_like_host(name: str) -> bool:
    """For places where any word could stand."""
    return _is_host(name) and bool(re.search(r"[\d-]", name)) and not re.match(r"\d+-?[a-z]*$", name)


_USER = r"\w[\w.@+-]{0,63}(?<!\.)"
_LOGIN = r"[a-z_][\w.-]{0,31}(?<![.-])(?![\w(\[])"
_HOST = r"[A-Za-z0-9](?:[A-Za-z0-9-]|\.(?=\w)){0,252}+(?:\[\d[\d,-]*\][a-z0-9,\[\]-]*+)?(?![\w(])"
_QUOTE = r"""\\{0,3}['"]"""
_IS = rf"(?:{_QUOTE})?\ *[:=]\ *"
_HOST_WORDS = ("host", "node", "pod", "machine", "addr", "endpoint", "computer")
_HOST_KEY = r"(?i:host|node|pod|machine|computer)(?i:[_\ .-]?(?:name|list|id))?|(?i:addr(?:ess)?|endpoint)"
_SURE_KEY = r"(?i:(?:host|node|pod|machine|computer)[_\ .-]?(?:name|list)|master[_-]addr)|HOST|Host|Node|Pod|Machine"
_DOMAINS = (
    "internal", "local", "localdomain", "lan", "corp", "intra", "svc", "cluster", "example", "cloud",
    "com", "net", "org", "edu", "gov", "ca", "ch", "cn", "de", "eu", "fr", "jp", "kr", "ru", "uk",
)  # fmt: skip
_RANDOM = "[bcdfghjklmnpqrstvwxz2456789]"  # Kubernetes draws the endings of names from these.

# A number, a placeholder or a GPU, which a machine is often named after.
_NO_NAME = re.compile(r"[\W\d]+|x+|www|username|fe80|(?:[abhlv]|g[bh]|mi|rtx)\d{2,4}[sx]?")

_USERS = (
    # Windows allows spaces in the name, which the next separator then shows to be part of it.
    _naming(
        ["users"],
        rf"""(?: :{SLASH} | /mnt/[a-z]/ ) (?i:users) {SLASH}
        (?P<user> {_USER} (?: (?:\ |%20) [\w.'-]{{1,32}} ){{1,3}} ) (?={SLASH})""",
    ),
    _naming(
        [f"{word}{end}" for word in ("home", "homes", "user", "users", "dir", "dirs") for end in "/\\%0123456789"],
        rf"""{SLASH} (?i: (?:\w{{1,12}}[_-])? home(?:s|dirs?|\d{{0,3}}) | [a-z]?users?\d{{0,3}} ) {SLASH}
        (?: (?:[a-z]?users?|\w) {SLASH} )?+ (?P<user> {_USER} )""",
        gate="/|%|\\\\[^n]",
    ),
    _naming(["scratch"], rf"scratch\d* / (?:\w/)? (?P<user> {_LOGIN} )", _is_uncommon),
    _naming(["~"], r"""(?<![^\s'"=:]) ~ (?P<user> [a-z][\w.-]{0,31} ) /"""),
    _naming(
        ["user", "logname", "actor", "torchinductor_", "pytest-of-"],
        rf"""(?: \b (?:[A-Z]+_){{0,3}} (?:USER|USERNAME|LOGNAME|ACTOR|USER_LOGIN) (?:{_QUOTE})? (?:=|:\ +) (?:{_QUOTE})?
        | torchinductor_ | pytest-of- ) (?P<user> \w[\w.-]{{0,63}}(?<!\.) )""",
        gate="USER|LOGNAME|ACTOR|torchinductor_|pytest-of-",
    ),
    _naming(
        ["user", "uid=", "owner"],
        rf"""(?: (?<![^\W_]) (?i:user(?:[_\ ]?(?:name|id))?|owner)
            (?: (?:{_QUOTE})?(?:=|:\ *) (?:{_QUOTE})? | \ {_QUOTE} )
        | (?:\b(?:for|by|as|of)\ |--)user(?:name)?\  | \buid=\d+\( )
        (?!self\.|args\.|request\.) (?P<user> {_LOGIN} )""",
        _is_uncommon,
        gate=r"ser(?!\\n)|SER|uid=|wner|WNER",
    ),
    _naming(["rw-", "rwx"], rf"(?<!\S) [dl-][rwxst-]{{9}}[.+@]? \ +\d+\ + (?P<user>{_LOGIN})", _is_uncommon),
)
_PROMPTS = (
    _naming(
        ["@"],
        r"""(?<![\w.-]) (?P<user> [A-Za-z_][\w.-]{0,31} ) @ (?P<host> [\w.-]{1,253}+ )
        (?= :\ ?[~/] | ~ | :[\w.-]*[$\#] | \ [\w~./-]+\ ?(?:\][$\#]|[$\#%]\ ) | \ (?:MINGW|~) | :\ Permission )""",
    ),
    _naming(["ssh ", "scp "], rf"\b(?:ssh|scp)\ [^@]{{0,80}}? (?<![\w.-])(?P<user>{_LOGIN}) @ (?P<host>{_HOST})"),
)
_HOSTS = (
    _naming(
        ["://", ":\\/"],
        r"(?<=\w) :(?:\\?/){2} (?:[^\s/@]{1,200}@)? (?P<host> [A-Za-z0-9][\w.-]{0,252}+ )",
        _is_host,
    ),
    _naming(
        _HOST_WORDS,
        rf"""(?<![^\W_]) (?: (?:{_SURE_KEY}) {_IS} (?:\ value:\ )? (?:{_QUOTE})? | (?:host|pod|node) {_IS} {_QUOTE}
        | host\ {{2,}}:\  | (?:pods?|nodes?|host)\ {_QUOTE}
        | (?<=--)(?:host(?:name)?|nodelist|[a-z-]{{1,20}}[-_]addr)[\ =] )
        (?P<host> {_HOST} )""",
        _is_host,
    ),
    _naming(
        [*_HOST_WORDS, "connect", "resolve", "lookup", "running on", "kubectl"],
        rf"""(?<![^\W_]) (?: (?:{_HOST_KEY}) {_IS} | (?i:host|node|pod|machine)s?[\ /] | [Cc]onnect\w*\ to\ \(?
        | (?:resolve|lookup|[Rr]unning\ on)[ ] | kubectl\ (?:-n\ \S+\ )?(?:logs|exec)\ (?:-n\ \S+\ |-\S+\ ){{0,4}} )
        (?:{_QUOTE})? (?P<host> {_HOST} )""",
        lambda name: _looks_like_host(name) and (name.count("-") > 1 or bool(re.search(r"\d", name))),
    ),
    # NCCL, UCX, MPI and PyTorch's sockets.
    _naming(["nccl "], rf"(?<![\w.-]) (?P<host>{_HOST}) :\d+:\d+\ \[\d+\]", _is_host),
    _naming(
        [":0]", ":0:", ":1]", "] ***", "] [ ", "] mca", "] pmix", "]:1", "]:2", "]:3", "]:4", "]:5", "]:6", "]:8"],
        r"\[ (?P<host>[A-Za-z][\w.-]{0,252}+) (?: :\d+\ *:\d+[\]:] | :\d{4,}\]\ (?:\*|\[\ |mca|PMIX) | \]:\d{4,5}\b )",
        _is_host,
    ),
    _naming(["peer ", "connect to "], rf"\ (?P<host>{_HOST})<\d+>", _is_host),
    _naming(["node '"], r"The\ node\ '(?P<host>[A-Za-z0-9.-]+)_\d+_\d+'", _is_host),
    # Slurm.
    _naming(
        ["srun: ", "slurmstepd"],
        rf"""srun:\ error:\ (?P<host>{_HOST})(?=:\ task) | \ ON\ (?P<host_of_step>{_HOST})\ (?:CANCELLED|FAILED)
        | slurmstepd-(?P<host_of_daemon>{_HOST})""",
    ),
    # Kubernetes.
    _naming(["assigned "], rf"Successfully\ assigned\ [\w-]+/(?P<host>{_HOST})\ to\ (?P<host_of_pod>{_HOST})"),
    _naming(["name:    "], rf"^Name:\ {{8,}}(?P<host>{_HOST})$", _is_host),
    _naming(["pod/", "pod="], rf"""\bpod(?:/|="?[a-z0-9-]+/)(?P<host>{_HOST})""", _is_host),
    _naming(
        ["  running  ", "  crashloop", "  oomkilled", "  error  ", "  pending  ", "  completed  "],
        rf"^(?P<host>{_HOST})\ +\d+/\d+\ +(?:Running|CrashLoopBackOff|OOMKilled|Error|Pending|Completed)",
        _is_host,
    ),
    # syslog, the journal and uname.
    _naming(
        ["]: ", " kernel: "],
        rf"""^(?:<\d+>)?(?:[A-Z][a-z]{{2}}\ [\ \d]\d\ |\d{{4}}-\d\d-\d\dT)\d\d:\d\d:\d\d[\d.:+Z-]*
        \ (?P<host>{_HOST})\ (?:[\w.@-]+\[\d+\]|kernel):""",
        _is_host,
    ),
    _naming(["linux "], rf"\bLinux\ (?P<host>{_HOST})\ \d+\.\d+\.\d+\S*\ \#", _is_host),
)
# Known by their shape wherever they stand, so there is nothing to learn from them.
_SHAPES = (
    _naming(
        ["-"],
        rf"(?<![\w-]) (?P<host> [a-z0-9][a-z0-9-]{{0,60}}-{_RANDOM}{{8,10}}-{_RANDOM}{{5}} ) (?![a-z0-9])",
        gate=rf"-{_RANDOM}{{8,10}}-",
    ),
    _naming(
        [f".{domain}" for domain in _DOMAINS],
        rf"""(?<![\w.-]) (?P<host> (?:[A-Za-z0-9-]{{1,63}}\.|\[(?:ip|host)\]\.){{1,8}} (?:{"|".join(_DOMAINS)}) )
        (?![\w(-]|\.\w)""",
        lambda name: _is_host(name) and name.split(".")[0] not in ("threading", "vllm", "sglang", "ray", "_thread"),
    ),
    _naming(
        [":"],
        r"(?<![\w./:-]) (?P<host> [a-z][a-z0-9.-]{0,252}+ ) :\d{4,5} (?![\w.-]|:\d)",
        lambda name: _looks_like_host(name) and not MODEL.fullmatch(name),
        gate=r":(?<!\.py:)(?<!\.0\.\d:)\d{4}",
    ),
)
STEPS_BEFORE_ADDRESSES = (*_USERS, *_PROMPTS)
STEPS_AFTER_ADDRESSES = (*_HOSTS, *_SHAPES)
_TELLING = Steps([*_USERS, *_PROMPTS, *_HOSTS])


def names_in(chunks: Iterable[bytes]) -> Names:
    """The chunks hold whole lines, or nearly so."""
    names: Names = {}
    for chunk in chunks:
        for line in set(_TELLING.lines_in(chunk)):
            for name, marker in _names_in_line(line.decode(errors="replace")):
                # A big cluster's hosts must not crowd out its people.
                if len(names) < MOST_NAMES * (2 if marker == USER else 1):
                    names.setdefault(name, marker)
    return names


def _names_in_line(line: str) -> Iterator[tuple[str, str]]:
    for step in _TELLING.for_line(line):
        assert isinstance(step, Naming)
        for hit in step.pattern.finditer(line):
            for group, marker in _groups(hit, step.is_name):
                whole = hit[group].lower().strip(".")
                for name in (whole, whole.partition("." if marker == HOST else "@")[0]):
                    if len(name) > 2 and _is_uncommon(name) and not _NO_NAME.fullmatch(name) and not FILE.search(name):
                        yield name, marker
