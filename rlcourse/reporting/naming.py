"""A short name for each experiment: what sets it apart within its task and its lesson."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Set
from itertools import groupby
from typing import Any

from rlcourse.reporting.groups import Group, own_settings
from rlcourse.reporting.results import Result
from rlcourse.storage.provenance import UNRECORDED

LONGEST_NAME = 56
Traits = dict[str, str]  # for each thing that can differ, its value in words


def name_groups(pools: list[list[Result]], switched: Mapping[str, Set[str]]) -> list[Group]:
    """`switched` has the settings that each lesson's --baseline sets: "baseline" says them all."""
    runs = [pool[0] for pool in pools]
    traits = [_traits(run, switched.get(run.lesson, set())) for run in runs]
    peers: dict[tuple[str, str, str], list[Traits]] = defaultdict(list)
    for run, own in zip(runs, traits, strict=True):
        peers[run.task, run.lesson, ""].append(own)
        if run.label:  # it needs telling apart only from others with that label
            peers[run.task, run.lesson, run.label].append(own)
    counts = {key: _count_values(members) for key, members in peers.items()}
    lessons_with = Counter(label for _, label in {(run.lesson, run.label) for run in runs})
    several_lessons = len({run.lesson for run in runs}) > 1

    names, full_names = [], []
    for run, own in zip(runs, traits, strict=True):
        values = counts[run.task, run.lesson, run.label]
        always = {key for key, text in own.items() if _is_always_said(run, key, text)}
        words = {key: text for key, text in own.items() if key in always or len(values[key]) > 1}
        says_lesson = lessons_with[run.label] > 1 if run.label else several_lessons or not words
        start = [run.label] * bool(run.label) + [run.lesson] * says_lesson
        rarest_first = sorted(words, key=lambda x: 0 if x in always else values[x][words[x]])
        full_names.append(", ".join([*start, *words.values()]))
        fits = len(full_names[-1]) <= LONGEST_NAME
        names.append(full_names[-1] if fits else _cut(start, [words[x] for x in rarest_first]))

    groups = []
    unique = _numbered([(run.task, printable(x)) for run, x in zip(runs, names, strict=True)])
    for pool, name, full in zip(pools, unique, full_names, strict=True):
        groups.append(Group(name, pool, printable(_detail(pool, name, full))))
    return groups


def printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else "?" for letter in text)


def name_tasks(groups: list[Group]) -> dict[str, str]:
    """Each task's title, which is cut where the constructor arguments are long."""
    tasks = list(dict.fromkeys(group.task for group in groups))
    titles = _numbered([("", _shortened(printable(task), LONGEST_NAME)) for task in tasks])
    return dict(zip(tasks, titles, strict=True))


def _traits(run: Result, switched: Set[str]) -> Traits:
    settings = own_settings(run)
    is_baseline = settings.pop("baseline", False)
    traits = {"baseline": "baseline" if is_baseline else "method", "from": "from scratch"}
    if run.source:
        traits["from"] = f"from {run.source.get('env')}@{_tag(run.source.get('experiment'))}"
    for name, value in settings.items():
        if not (is_baseline and name in switched):
            traits[f"--{name}"] = _setting_in_words(name, value)
    return traits | _code_traits(run)


def _setting_in_words(name: str, value: Any) -> str:
    if isinstance(value, float) and len(str(value)) > 12:  # as a random search gives
        return f"{name}~{value:.6g}"
    return f"{name}={' '.join(map(str, value)) if isinstance(value, list) else value}"


def _code_traits(run: Result) -> Traits:
    """Each file with its version, such as agent.py@3f2a."""
    recorded = [version for version in run.code if version != UNRECORDED]
    traits = {}
    if run.format == 1:
        traits["code"] = "format 1"
    elif recorded != run.code:
        traits["code"] = "code partly unrecorded" if recorded else "code unrecorded"
    for file in sorted({file for version in recorded for file in version}):
        versions = [tag for tag, _ in groupby(_tag(version.get(file)) for version in recorded)]
        changed = " (changed part-way)" * (len(versions) > 1)
        traits[f"file {file}"] = f"{file}@{'>'.join(versions)}{changed}"
    return traits


def _tag(digest: Any) -> str:
    return str(digest).lower()[:4]


def _is_always_said(run: Result, key: str, text: str) -> bool:
    """What a reader would otherwise assume wrongly, even with no other run beside it."""
    changed = key.startswith("file ") and text.endswith("part-way)")
    unusual = key == "code" or text == "baseline" or (key == "from" and bool(run.source))
    return changed or (unusual and not run.label)


def _count_values(members: list[Traits]) -> dict[str, Counter[str]]:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for traits in members:
        for key, text in traits.items():
            counts[key][text] += 1
    return counts


def _cut(start: list[str], words: list[str]) -> str:
    """As many of the words as fit, and at least one."""
    for kept in range(len(words), 0, -1):
        more = [f"+{len(words) - kept} more"] * (kept < len(words))
        if len(name := ", ".join([*start, *words[:kept], *more])) <= LONGEST_NAME:
            return name
    more = [f"+{len(words) - 1} more"] * (len(words) > 1)
    first = [_shortened(word, 40) for word in words[:1]]
    return ", ".join([*(_shortened(word, 60) for word in start), *first, *more])


def _shortened(text: str, longest: int) -> str:
    return text if len(text) <= longest else text[: longest - 3] + "..."


def _numbered(names: list[tuple[str, str]]) -> list[str]:
    """Tell apart the names that are equal within one scope. Each is a (scope, name)."""
    totals, seen = Counter(names), Counter[tuple[str, str]]()
    numbered = []
    for key in names:
        seen[key] += 1
        numbered.append(f"{key[1]} #{seen[key]}" if totals[key] > 1 else key[1])
    return numbered


def _detail(pool: list[Result], name: str, full: str) -> str:
    """A fingerprint or a number means nothing to a reader without the folder that it stands for."""
    where = f"{pool[0].folder}" + f" and {len(pool) - 1} more" * (len(pool) > 1)
    if name != full:
        return f"{where} ({full})"
    return where if "@" in name else ""
