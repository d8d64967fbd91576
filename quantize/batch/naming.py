"""Settling clashes between output names before anything is written, the same way on every run."""

import functools
import itertools
import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from quantize.batch.tasks import IMAGE_SUFFIXES, PAGED_SUFFIXES, Task

_PAGE = re.compile(r"\.page\d+(?=\.\w+$)")


def _folded(name: str) -> str:
    """Some file systems take names that differ in case, or in how accents are coded, for one."""
    folded = unicodedata.normalize("NFC", name).casefold()
    return name if folded == name else folded


def settle_names(tasks: Sequence[Task], endings: Sequence[str], namesakes: bool) -> None:
    """Give stems to the tasks whose own would clash with another output, an input or a folder.

    A task writes its stem with each of `endings`, or with `namesakes` perhaps its own suffix.
    """
    real = functools.cache(lambda folder: _folded(os.path.realpath(folder)))
    groups: dict[str, list[Task]] = defaultdict(list)
    for task in tasks:
        if task.place.target is not None and task.verdict is None:
            groups[real(task.place.target)].append(task)
    taken: dict[str, set[str]] = defaultdict(set)
    for folder in groups:
        taken[os.path.dirname(folder)].add(os.path.basename(folder))
    for task in tasks:
        source, target = real(task.place.source), task.place.target
        if source in groups and (target is None or real(target) != source):
            taken[source].add(_folded(task.name))
    for folder, group in groups.items():
        if any(real(task.place.source) == folder for task in group):
            _pass_over_outputs(group, endings)
        # Who lives there goes first, then images; the order of the arguments has no say.
        group.sort(key=lambda task: task.name)
        group.sort(key=lambda task: task.place.source)
        group.sort(key=lambda task: real(task.place.source) != folder)
        group.sort(key=lambda task: task.suffix.lower() not in IMAGE_SUFFIXES)
        _settle(
            [task for task in group if task.verdict is None],
            endings,
            namesakes,
            taken.pop(folder, set()),
        )


def _pass_over_outputs(group: Sequence[Task], endings: Sequence[str]) -> None:
    """After `quantize compress *.png`, the same command names the outputs too."""
    made: set[str] = set()
    for task in group:
        own = [task.suffix] if task.place.mark else []
        stem = task.place.marked(os.path.splitext(task.name)[0])
        made.update(stem + end for end in (*endings, *own) if (task.place.mark + end)[:1] == "-")
    for task in group:
        if task.name in made:
            task.verdict = "skipped", "the output of another input"


def _settle(group: list[Task], endings: Sequence[str], namesakes: bool, taken: set[str]) -> None:
    def claim(
        tasks: list[Task], ending: Callable[[Task], str], others: Callable[[Task], Iterator[str]]
    ) -> Iterator[tuple[Task, str]]:
        """All try their own stem first. The rest, which this yields, get another."""

        def won(task: Task, stem: str) -> bool:
            name = _folded(task.place.marked(stem) + ending(task))
            if name in taken or (task.suffix.lower() in PAGED_SUFFIXES and name in paged):
                return False
            taken.add(name)
            return True

        for task in [task for task in tasks if not won(task, os.path.splitext(task.name)[0])]:
            yield task, next(stem for stem in others(task) if won(task, stem))

    paged = {
        _folded(os.path.splitext(_PAGE.sub("", task.name))[0] + endings[0])
        for task in group
        if _PAGE.search(task.name)
    }
    if namesakes:
        for task, stem in claim(
            group, lambda task: task.suffix, lambda task: _numbered(os.path.splitext(task.name)[0])
        ):
            task.stem = task.own_stem = stem
        group = [task for task in group if task.suffix.lower() != endings[0]]
        for task in group:
            task.stem = None
    group.sort(key=lambda task: task.suffix.lower() != ".png")
    for task, stem in claim(
        group,
        lambda task: endings[0],
        lambda task: itertools.chain([task.name], _numbered(task.name)),
    ):
        task.stem = stem


def _numbered(stem: str) -> Iterator[str]:
    return (f"{stem}-{number}" for number in itertools.count(2))
