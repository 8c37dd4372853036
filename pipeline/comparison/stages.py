"""Every stage of a folder on the same inputs, through Polygraphy's Comparator."""

import warnings
from collections.abc import Callable, Mapping, Sequence

import numpy as np
from polygraphy.comparator import Comparator, IterationResult, RunResults
from polygraphy.logger import G_LOGGER

from ..agreement import Tolerance, Verdict
from ..arrays import numbered
from ..cpu import CpuRunner
from ..engine.stage import run_engine
from ..errors import BadInputError
from ..execution import passed_limits, why_no_engine
from ..folder import EXPORTED
from .half import LARGEST
from .results import SUBJECTS, CaseResult, Sample, Stage, StageResult
from .runners import FunctionRunner, OutputsCompareFunc
from .walk import Walker, as_declared
from .workbench import Case, Workbench

Run = Callable[[dict[str, np.ndarray]], Mapping[str, np.ndarray]]

_GROSS = 10
"""How many times the bound the simulation must be off, for an engine to be off too."""
_GROSSLY_UNMATCHED = 0.9
_PESSIMISTIC = (
    "The simulation rounds after every node, and an engine rounds less, so this is no proof. "
    "Compare on a GPU, or convert with --keep-accuracy."
)


def compare_stages(
    bench: Workbench, cases: Sequence[Case], announce: Callable[[str], None]
) -> tuple[list[StageResult], Sample | None]:
    """Each stage's result, and the arrays of the first that differs, or else of the last."""
    results, sample, settled = [], None, False
    for stage, run in _stages(bench).items():
        if isinstance(run, str):
            results.append(StageResult(stage=stage, subject=SUBJECTS[stage], not_run=run))
            continue
        announce(f"Running {SUBJECTS[stage]}")
        result, its_sample = judge_stage(bench, stage, run, cases)
        if stage == "fp16" and not result.agrees and not _is_certain(bench, result, cases):
            result.doubt = _PESSIMISTIC
        results.append(result)
        if its_sample and not settled:
            sample, settled = its_sample, result.alarms
    if all(result.not_run for result in results):
        raise BadInputError(
            "Nothing can run here: " + "; ".join(dict.fromkeys(str(x.not_run) for x in results))
        )
    return results, sample


def judge_stage(
    bench: Workbench, stage: Stage, run: Run, cases: Sequence[Case]
) -> tuple[StageResult, Sample | None]:
    result, samples = StageResult(stage=stage, subject=SUBJECTS[stage]), []
    for case in cases:
        problems: list[str] = []

        def in_paddles_form(
            feeds: dict[str, np.ndarray], problems: list[str] = problems
        ) -> dict[str, np.ndarray]:
            raw = run(feeds)
            if stage == "export":
                return numbered([np.asarray(x) for x in raw.values()])
            outputs = bench.restore(raw)
            problems += passed_limits(bench.report, raw)
            return numbered(outputs)

        try:
            actual, verdicts = _compare(bench, stage, case, in_paddles_form)
            samples.append(Sample(case.feeds, case.expected, actual, verdicts, result.subject))
        except BadInputError as error:
            verdicts, problems = [], [str(error)]
        result.cases.append(CaseResult(inputs=case.label, outputs=verdicts, problems=problems))
    return result, min(samples, key=lambda sample: all(sample.verdicts), default=None)


def on_cpu(graph: Walker) -> Run | str:
    """How to run a graph, or why it cannot be."""
    if op := graph.without_reference():
        return f"{op} has no CPU reference. If a rewrite of yours gives one, name it with --rewrite"
    runner = CpuRunner(graph.graph, graph.rewrites)

    def run(feeds: dict[str, np.ndarray]) -> Mapping[str, np.ndarray]:
        try:
            return runner(as_declared(graph.graph, feeds))
        except (ArithmeticError, LookupError, TypeError, ValueError) as error:
            raise BadInputError(f"The graph cannot run on these inputs: {error!r}") from None

    return run


def _compare(bench: Workbench, stage: Stage, case: Case, run: Run) -> tuple[list[np.ndarray], list[Verdict]]:
    runner = FunctionRunner(stage, {name: (x.dtype.name, x.shape) for name, x in case.feeds.items()}, run)
    function = OutputsCompareFunc(lambda _: bench.tolerances(stage), bench.report.cut_offs)
    with G_LOGGER.verbosity(G_LOGGER.CRITICAL), np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.filterwarnings("ignore", category=RuntimeWarning)  # Polygraphy averages empty outputs too
        ran = Comparator.run([runner], data_loader=[case.feeds])
        both = RunResults()
        both.append(("reference", [IterationResult(numbered(case.expected), runner_name="reference")]))
        both.extend(ran)
        Comparator.compare_accuracy(both, compare_func=function)
    return list(ran[stage][0].values()), function.verdicts[0]


def _stages(bench: Workbench) -> dict[Stage, Run | str]:
    folder, report = bench.folder, bench.report
    stages: dict[Stage, Run | str] = {
        "export": on_cpu(bench.exported) if (folder / EXPORTED).exists() else f"{EXPORTED} is missing",
        "rewrite": on_cpu(bench.model),
    }
    obstacle = why_no_engine(folder, report)
    if obstacle and report.options.precision == "fp16" and not isinstance(stages["rewrite"], str):
        stages["fp16"] = bench.half.run
    if obstacle:
        stages["engine"] = obstacle.replace(f"{folder}/", "")
    else:
        stages["engine"] = lambda feeds: run_engine(folder, report, feeds, bench.plugins)
    return stages


def _is_certain(bench: Workbench, result: StageResult, cases: Sequence[Case]) -> bool:
    """An overflow is, and so is an error far beyond the bound."""
    wrong = [(case, found) for case, found in zip(cases, result.cases) if not found.agrees]
    tolerances = bench.tolerances("fp16")
    for _, found in wrong:
        if not found.outputs or any(_is_gross(*pair) for pair in zip(found.outputs, tolerances)):
            return True
    return any(x.largest > LARGEST for case, _ in wrong for x in bench.half.strains(case.feeds))


def _is_gross(verdict: Verdict, tolerance: Tolerance) -> bool:
    if verdict.agrees or verdict.non_finite:
        return not verdict.agrees
    if verdict.images:
        lost = sum(max(len(x.missing), len(x.extra)) for x in verdict.images)
        return lost > _GROSSLY_UNMATCHED * (lost + sum(x.matched for x in verdict.images))
    if verdict.cosine is None and verdict.top1 is not None:
        return 1 - verdict.top1 > _GROSS * tolerance.flips
    return (verdict.relative_error or 0) > _GROSS * tolerance.error
