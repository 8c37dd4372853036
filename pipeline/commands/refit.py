"""refit: retrained weights into an engine, without building it again."""

import shutil
from collections.abc import Sequence
from pathlib import Path

import onnx

from paddle2trt.plugins.targets import TARGETS
from paddle2trt.rewrites import Rewrite

from .. import folder as files
from ..arrays import Arrays, read_feeds
from ..calibration import CalibrationData
from ..check import check_folder, require_agreement
from ..conversion import Conversion
from ..engine import machine
from ..engine.stage import refit_engine
from ..errors import BadInputError
from ..extensions import gather_rewrites
from ..onnx_files import read_model
from ..progress import Progress, Stages
from ..report import FILE as REPORT
from ..report import Report
from ..source import find_libraries, find_source
from ..worker import logging_to

_BUILDER_ONLY = ("refittable", "tactic_sources", "optimization_level", "workspace_mib")
"""The options that leave the graph as it is."""


def refit(
    folder: str | Path,
    model: str | Path,
    *,
    inputs: Arrays | None = None,
    calibration: CalibrationData | None = None,
    rewrites: Sequence[Rewrite | str] = (),
    op_libraries: Sequence[str | Path] = (),
    plugin_libraries: Sequence[str | Path] = (),
    check: bool = True,
    progress: Progress | None = None,
) -> Report:
    """Give a refittable folder the weights of `model`: the same network, or a folder converted from it."""
    old, stage, plugins = Report.load(folder), Stages(progress), find_libraries(plugin_libraries)
    home, target = old.folder, TARGETS[old.options.target]
    if not old.options.refittable:
        raise BadInputError(f"{home} cannot be refitted. Convert it with --refittable.")
    has_engine, obstacle = (home / files.ENGINE).exists(), machine.why_cannot_run(target)
    if has_engine and obstacle:
        raise BadInputError(f"Cannot refit {home / files.ENGINE}: {obstacle}. Refit it where it runs.")

    converted = Report.load(model) if (Path(model).expanduser() / REPORT).is_file() else None
    if converted and (inputs is not None or calibration is not None):
        raise BadInputError(f"{model} is converted already. Give --inputs and --calibration to `convert`.")
    if calibration is not None and not old.activation_ranges:
        raise BadInputError(f"{home} was not calibrated. Leave out --calibration.")

    with files.staging(home) as scratch, logging_to(scratch / files.LOG):
        with stage("rewrite", "Converting the new weights"):
            if converted:
                report = converted.model_copy(update={"options": old.options, "check": None, "status": "ok"})
                files.copy_result(report.folder, scratch)
            else:
                job = Conversion(
                    find_source(model),
                    old.options,
                    {x.name: (x.min, x.opt, x.max) for x in old.inputs if x.min},
                    gather_rewrites(rewrites, old.options.keep_ops),
                    find_libraries(op_libraries),
                    calibration,
                    old.activation_ranges,
                )
                given = home / files.INPUTS if old.reference and old.reference.inputs == "given" else None
                report = _convert(job, scratch, given if inputs is None else inputs, check)
            try:
                changed = _adopt_weights(home / files.MODEL, scratch / files.MODEL, model)
            except BadInputError:
                if converted:
                    _require_same_options(converted, old)
                raise
        if report.inputs != old.inputs:
            raise BadInputError(
                f"{model} has other input shapes than {home}. Convert both with the same --shape."
            )
        report.engine, report.no_engine = None, old.no_engine
        report.fp32_nodes, report.tuning = old.fp32_nodes, old.tuning
        if has_engine:
            with stage("refit", "Refitting the engine"):
                shutil.copyfile(home / files.ENGINE, scratch / files.ENGINE)
                refit_engine(scratch, report, changed, plugins)
                report.engine = old.engine
        if check and report.reference:
            with stage("check", "Comparing the outputs"):
                check_folder(scratch, report, plugins)
        report.seconds = stage.seconds
        files.publish(scratch, home, report)
    require_agreement(report)
    return report


def _convert(job: Conversion, folder: Path, inputs: Arrays | None, check: bool) -> Report:
    opened = job.open_model()
    sample = None if inputs is None else read_feeds(inputs, opened.summary.inputs)
    job.export(opened, folder)
    report = job.rewrite(folder, opened.summary.inputs, sample)
    if check:
        job.run_reference(opened, folder, report, sample)
    return report


def _require_same_options(new: Report, old: Report) -> None:
    for name, wanted in old.options:
        if name not in _BUILDER_ONLY and (found := getattr(new.options, name)) != wanted:
            raise BadInputError(
                f"{new.folder} was converted with {name} {found}, and {old.folder} with {wanted}. "
                "Convert both alike, or name the Paddle model itself."
            ) from None


def _adopt_weights(old_path: Path, new_path: Path, model: str | Path) -> list[str]:
    """Put the new weights under the old names, which the engine knows. Gives the names of those that changed.

    The names differ if the network was the second that its process made, so both graphs are walked in step.
    """
    result, new = read_model(old_path), read_model(new_path).graph
    old = result.graph
    old_weights, new_weights = ({tensor.name: tensor for tensor in graph.initializer} for graph in (old, new))
    names: dict[str, str] = {}

    def differs(where: str) -> BadInputError:
        return BadInputError(f"{model} is another network: it differs at {where}. Convert it instead.")

    for before, after in zip(old.node, new.node):
        same_op = (before.op_type, before.attribute, len(before.input)) == (
            after.op_type,
            after.attribute,
            len(after.input),
        )
        if not same_op:
            raise differs(before.name)
        names.update(zip(before.output, after.output))
        for x, y in zip(before.input, after.input):
            if names.setdefault(x, y) != y or _layout(old_weights.get(x)) != _layout(new_weights.get(y)):
                raise differs(before.name)
    if len(old.node) != len(new.node) or [x.name for x in [*old.input, *old.output]] != [
        x.name for x in [*new.input, *new.output]
    ]:
        raise differs("its inputs or outputs")
    changed = [x for x, tensor in old_weights.items() if tensor.raw_data != new_weights[names[x]].raw_data]
    for x in changed:
        old_weights[x].raw_data = new_weights[names[x]].raw_data
    new_path.write_bytes(result.SerializeToString())
    return changed


def _layout(tensor: onnx.TensorProto | None) -> tuple[int, ...] | None:
    return None if tensor is None else (tensor.data_type, *tensor.dims)
