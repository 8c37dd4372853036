"""--tune: build each exact variant of a conversion, time them on this GPU, and keep the fastest."""

import hashlib
import itertools
import shutil
import statistics
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from paddle2trt.rewrites.core.rewrite import FORMS

from . import folder as files
from .arrays import read_arrays
from .conversion import Conversion
from .engine.stage import time_engines
from .errors import BadInputError, NotConvertibleError
from .report import Options, Report

_RUNS = 200
_LEAST_GAIN = 0.02
"""A smaller gain is noise, and the default stays."""


def variants(options: Options) -> Iterator[tuple[str, Options]]:
    """Each with the flags that choose it, and fewest changes first. What the user chose stays."""
    choices = {name: forms for name, forms in FORMS.items() if name not in options.forms}
    modes = ("auto", "native") if options.nms == "auto" else (options.nms,)
    for nms, *picked in itertools.product(modes, *choices.values()):
        forms = {name: form for name, form in zip(choices, picked) if form != FORMS[name][0]}
        flags = [f"--nms {nms}"] * (nms != options.nms) + [f"--form {n}={form}" for n, form in forms.items()]
        if flags:
            yield " ".join(flags), options.model_copy(update={"nms": nms, "forms": options.forms | forms})


def keep_fastest(
    job: Conversion,
    folder: Path,
    report: Report,
    rewrite: Callable[[Conversion, Path], Report],
    build_and_check: Callable[[Path, Report], None],
    plugins: Sequence[Path],
) -> Report:
    """`folder` holds a checked engine. It gets the winner's graph and engine. Gives the winner's report."""
    tried, results = {"default": (folder, report)}, dict[str, float | str]()
    seen = {_digest(folder)}
    for number, (name, options) in enumerate(variants(report.options)):
        (place := folder / f"variant{number}").mkdir()
        files.copy_result(folder, place)
        try:
            other = rewrite(replace(job, options=options), place)
            if (digest := _digest(place)) not in seen:
                seen.add(digest)
                other.reference, other.remarks = report.reference, report.remarks
                build_and_check(place, other)
                tried[name] = place, other
        except (BadInputError, NotConvertibleError) as error:
            results[name] = " ".join(str(error).split())
    results |= {name: "it differs from Paddle" for name, (_, each) in tried.items() if each.status != "ok"}
    winner = report
    if names := [name for name in tried if name not in results]:
        feeds = read_arrays(folder / files.INPUTS)
        times = time_engines([(tried[n][0], feeds) for n in names], report, [(False, True)], _RUNS, plugins)
        medians = {name: statistics.median(each) for name, (each,) in zip(names, times)}
        place, winner = tried[min(names, key=lambda n: medians[n] * (1 - _LEAST_GAIN * (n == "default")))]
        results |= medians
        for file in (files.MODEL, files.ENGINE):
            (place / file).replace(folder / file)
    for place in folder.glob("variant*"):
        shutil.rmtree(place)
    winner.tuning = results
    return winner


def _digest(folder: Path) -> bytes:
    return hashlib.sha256((folder / files.MODEL).read_bytes()).digest()
