"""What only the shipped rules are held to."""

from collections import Counter

from triage.analysis.catalog import PROFILES
from triage.analysis.launch.settings import settings_for
from triage.analysis.rules.lint import Problems
from triage.analysis.rules.model import Rule, listed

_MOST_SHARING = 4  # Sibling rules may be near one text. More cannot be.


def below_standard(rule: Rule, misses: Counter[str]) -> Problems:
    """`misses` counts the rules that have each near miss."""
    if not rule.examples.misses:
        yield ("examples",), "a shipped rule needs a near miss under `examples.misses`"
    for index, miss in enumerate(rule.examples.misses):
        if (count := misses[miss.strip()]) > _MOST_SHARING:
            yield ("examples", "misses", index), f"{count} rules share this near miss: write one that is near this rule"
    for index, fix in enumerate(rule.fixes):
        engines: list[str] = [*(listed(fix.when.engine) or rule.engines)]
        for key, names in (("set", fix.set), ("unset", fix.unset), ("env", fix.env)):
            for name in names:
                is_variable = key == "env" or name.isupper()
                if not is_variable and not engines:
                    yield ("fixes", index, key), f"`{name}` is one engine's flag: give the fix a `when.engine`"
                lacking = [engine for engine in engines or PROFILES if not _has(engine, name, is_variable)]
                if lacking and (engines or (is_variable and len(lacking) == len(PROFILES))):
                    lists = ", ".join(lacking) if engines else "any engine"
                    yield ("fixes", index, key), f"fixtures/settings does not list `{name}` for {lists}"


def _has(engine: str, name: str, is_variable: bool) -> bool:
    settings = settings_for(engine)
    if not is_variable:
        return name.partition(".")[0] in settings.flags
    is_flag = name.lower() in settings.flags and settings.variable_for(name.lower()) == name
    return is_flag or name in settings.env or name in settings_for("platform").env
