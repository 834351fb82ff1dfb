"""Fixes that follow from what a release has: its architectures, its pinned packages and its flags."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from triage.analysis.catalog import catalog_data, may_fit, profile_of
from triage.analysis.catalog.hardware import hardware_of
from triage.analysis.launch.options import read_options
from triage.analysis.launch.rewrite import as_text
from triage.analysis.launch.settings import distributions, settings_for
from triage.analysis.rules.model import Remedy, Rule
from triage.analysis.rules.versions import Running, in_range, source_of, upgrade_to

Lack = tuple[str, Remedy]  # The category of error that it explains, and its fix.


def lacks(running: Running, error: str, frames: list[str], args: dict[str, Any]) -> list[Lack]:
    text = "\n".join([error, *(f"frame: {frame}" for frame in frames[-1:])])
    found = [("config", fix) for fix in _flags(running, _named("flag", text), args)]
    found += [("model-support", fix) for fix in _architectures(running, text)][:1]
    patterns = catalog_data()["releases"]
    modules = [module for module, pattern in patterns["implied"].items() if re.search(pattern, error)]
    modules += _named("module", text)
    if modules and not found and not re.search(patterns["not_a_pin"], "\n".join([error, *frames])):
        found += _pins(running, modules)
    return found


def with_lacks(rule: Rule, found: list[Lack]) -> Rule:
    """They come first, unless a specific rule knows the error for something else. One named upgrade is enough."""
    fixes = [fix for category, fix in found if rule.confidence != "high" or category == rule.category]
    names_upgrade = any(fix.id == "upgrade-release" for fix in fixes)
    others = [fix for fix in rule.fixes if not (names_upgrade and re.match("upgrade(?!-transformers)", fix.id))]
    return replace(rule, fixes=[*fixes, *others]) if fixes else rule


def succeeded(remedy: Remedy, running: Running) -> Remedy:
    """The same fix for a release in which a flag that it sets has given way to another."""
    settings = settings_for(running.run.engine.name)
    for name, value in remedy.set.items():
        is_gone = running.within(settings.flags.get(name, {}).get("versions")) is False
        if is_gone and value is not False and (heirs := _heirs(running, name, value)):
            text = remedy.text.replace(settings.flag_for(name), " ".join(map(settings.flag_for, heirs)))
            remedy = replace(remedy, text=text, set={key: v for key, v in remedy.set.items() if key != name} | heirs)
    return remedy


def _named(kind: str, text: str) -> list[str]:
    patterns = (pattern for pattern in catalog_data()["releases"][kind] if may_fit(pattern, text))
    found = (name for pattern in patterns for name in re.findall(pattern, text, re.MULTILINE))
    return list(dict.fromkeys(word for words in found for word in words.split()))[:20]


def _heirs(running: Running, name: str, value: Any) -> dict[str, Any]:
    """The arguments that do what the flag did. Empty unless all of their values are known."""
    engine = running.run.engine.name
    settings = settings_for(engine)
    words = [word.replace("{}", as_text(value)) for word in settings.successor(name).split()]
    heirs = {option.name: option.value for option in read_options(words, 0, engine)}
    return {} if any(given is True and not settings.is_switch(heir) for heir, given in heirs.items()) else heirs


def _flags(running: Running, typed: list[str], args: dict[str, Any]) -> Iterator[Remedy]:
    engine = running.run.engine.name
    settings, title = settings_for(engine), profile_of(engine).title
    for name in dict.fromkeys(settings.name_of(word.partition("=")[0]) for word in typed if word.startswith("--")):
        versions, flag = str(settings.flags.get(name, {}).get("versions") or ""), settings.flag_for(name)
        added, gone = (re.search(f"{operator}([^,]+)", versions) for operator in (">=", "<"))
        if added and running.within(added[0]) is False:
            yield upgrade_to(engine, added[1], f"`{flag}` needs {title} {added[1]} or later{running.words}.", running)
        elif gone and not running.within(gone[0]):
            is_switch, successor = settings.is_switch(name), settings.successor(name).removesuffix(" {}")
            heirs = _heirs(running, name, args.get(name)) if is_switch or name in args else {}
            advice = f"Its successor is `{successor}`." if successor else "Remove it."
            text = f"`{flag}` was removed in {title} {gone[1]}{running.words}. {advice}"
            unset = [name] if heirs or is_switch or not successor else []
            fix_id, source = f"removed-{flag.strip('-')}", source_of(engine, gone[1])
            yield Remedy(id=fix_id, text=text, set=heirs, unset=unset, status="documented", source=source)
        elif name in settings.flags and flag != f"--{name}" and f"--{name}" in " ".join(typed):
            yield Remedy(id=f"spell{flag[1:]}", text=f"Write `{flag}`, with dashes.", source=settings.source)


def _architectures(running: Running, text: str) -> Iterator[Remedy]:
    engine, releases = running.run.engine.name, running.releases
    known = releases.table.get("architectures", ())
    names = [(name, True) for name in _named("architecture", text) if name in known]
    for family in _named("model_type", text):  # `glm4_moe` is Glm4MoeForCausalLM. Alone, it proves no old release.
        start = f"{family.replace('_', '').lower()}for"
        kin = [name for name in known if re.match(start, name.replace("_", "").lower())]
        kin.sort(key=lambda name: releases.versions[next(iter(releases.history("architectures", name)))])
        names += [(name, False) for name in kin[:1]]
    for name, is_refused in names:
        title, versions = profile_of(engine).title, releases.range_of("architectures", name)
        added, gone = (re.search(f"{operator}([^,]+)", versions) for operator in (">=", "<"))
        if gone and running.within(gone[0]) is False:
            text = f"`{name}` was removed in {title} {gone[1]}{running.words}. Go back to an earlier release."
            run, source = f"pip install '{profile_of(engine).package}{gone[0]}'", source_of(engine, gone[1])
            yield Remedy(id="upgrade-release", text=text, run=run, status="documented", source=source)
        elif added and not gone and running.within(added[0]) in ((False, None) if is_refused else (False,)):
            yield upgrade_to(engine, added[1], f"`{name}` needs {title} {added[1]} or later{running.words}.", running)
        elif is_refused and {in_range(each, versions or ">=0") for each in running.candidates} == {True}:
            yield Remedy(id="reinstall", text=catalog_data()["releases"]["failed_import"].format(name, title))


def _pins(running: Running, modules: list[str]) -> Iterator[Lack]:
    run, releases, renamed = running.run, running.releases, distributions()
    if not running.candidates:
        return
    names = [renamed.get(module, module.replace("_", "-")) for module in modules]
    if hardware_of(run) not in ("cuda", "unknown"):  # The table is of the builds for CUDA.
        names = [name for name in names if name in catalog_data()["releases"]["on_any_hardware"]]
    title, source = profile_of(run.engine.name).title, source_of(run.engine.name, running.candidates[-1])
    for name in dict.fromkeys([*names, *filter(None, map(renamed.get, names))]):
        pins = [releases.at("pins", name, release) for release in running.candidates]
        pin, installed = pins[-1] or "", run.environment.packages.get(name)
        fix = Remedy(id=f"pin-{name}", text="", status="untested", source=source)
        if len(set(pins)) > 1:
            if not installed and not run.engine.version and sum("==" in (each or "") for each in pins) > len(pins) / 2:
                text = f"Each {title} release pins its own {name}. Install the version that `pip check` asks for."
                yield "", replace(fix, text=text, run="pip check")  # Too vague to lead a specific rule.
        elif pin and (fits := in_range(installed, pin)) is not True and (fits is False or re.search("==|<", pin)):
            have = f"you have {installed}" if fits is False else "the log does not show which you have"
            text = f"{title} {running.span} pins `{name}{pin}`; {have}."
            status = "documented" if fits is False else fix.status
            yield "dependency", replace(fix, text=text, run=f"pip install '{name}{pin}'", status=status)
