from pathlib import Path

import onnx
import pytest
from onnx import helper

from paddle2trt.pipeline import BadInputError
from paddle2trt.pipeline.comparison.results import LayerError
from paddle2trt.rewrites import Declined, Rewrite
from paddle2trt.tools.notebook import load
from paddle2trt.tools.views.graph import MOST_NODES, neighbourhood
from paddle2trt.tools.views.plot import error_plot
from tests.pipeline.comparison.models import FEEDS, WRONG_GELU, save_classifier

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture(scope="module")
def classifier(tmp_path_factory):
    return save_classifier(tmp_path_factory.mktemp("model"))


@pytest.fixture
def session(classifier):
    return load(classifier, FEEDS)


def test_every_step_of_a_detector_agrees_and_draws(detector):
    session = load(detector, detector / "inputs.npz")
    assert session.current.compare().agrees
    for name in session.rewrites:
        step = session.step()
        assert (step.name, step.compare().agrees) == (name, True)
        assert step._repr_html_().count("<svg") >= bool(step.changed)
    assert session.current.compare()._repr_html_().count("<image") == 2
    assert max(layer.error for layer in session.current.errors().layers) < 1e-4
    assert session.current.locate().culprit is None
    with pytest.raises(BadInputError, match="Every rewrite"):
        session.step()


def test_going_on_and_back(session, tmp_path):
    def ops(step):
        return {node.op_type for node in onnx.load(step.save(tmp_path / "step.onnx")).graph.node}

    step = session.go("gelu")
    assert (step.changed, "Erf" in ops(step), "gelu" in ops(session.back())) == (["gelu.0"], True, True)
    assert all(words in step._repr_html_() for words in ("paddle::gelu", "Erf"))
    session.finish()
    assert session.go("export") is session.current
    with pytest.raises(BadInputError, match="nothing comes before"):
        session.back()
    with pytest.raises(BadInputError, match="Did you mean gelu"):
        session.go("glu")
    with pytest.raises(BadInputError, match="did not change 3"):
        step.change(3)


def test_a_tried_rewrite_holds_until_it_is_undone(session):
    assert session.try_rewrite(WRONG_GELU).changed == ["gelu.0"]
    last = session.finish()
    assert (last.compare().agrees, last.locate().culprit.rewrite) == (False, "quick_gelu")
    assert next(x.tensor for x in last.errors().layers if x.error > 1e-3) == "gelu.0:0"
    session.go("export")
    assert session.finish().compare().agrees


def test_a_rewrite_for_an_op_that_the_stock_exporter_would_take(session):
    def lower(b, op):
        return b.maximum(op.inputs[0], op.inputs[0] * op.attrs["negative_slope"])

    step = session.try_rewrite(Rewrite("mine", ("paddle::leaky_relu",), lower, "Max"))
    assert (step.changed, step.compare().agrees) == (["leaky_relu.0"], True)


def test_why_a_rewrite_declined(session):
    def lower(b, op):
        raise Declined("x < 3 only")

    step = session.try_rewrite(Rewrite("picky", ("paddle::gelu",), lower, "nothing"))
    assert (step.changed, step.declined) == ([], {"gelu.0": "x < 3 only"})
    assert "x &lt; 3 only" in step._repr_html_()


def test_a_rewrite_that_raises_leaves_the_session_alone(session):
    with pytest.raises(KeyError):
        session.try_rewrite(Rewrite("broken", ("paddle::gelu",), lambda b, op: op.attrs["nothing"], ""))
    assert session.current.name == "export"


def test_pictures_of_a_large_graph_stay_small():
    nodes = [helper.make_node("Relu", [f"t{n}"], [f"t{n + 1}"], f"relu.0/Relu~{n}") for n in range(5000)]
    picture = neighbourhood(helper.make_graph(nodes, "chain", [], []), nodes, "t3000")
    assert picture.count("<rect") == MOST_NODES + 2
    assert "→ t3000 " in picture
    plot = error_plot(
        [LayerError(tensor=f"t{n}", error=0.5 if n == 3001 else 1e-7) for n in range(5000)], 1e-3
    )
    assert plot.count("<circle") < 400
    assert "t3001: 0.5" in plot


@pytest.mark.parametrize("name", ["debug_a_rewrite", "write_a_rewrite"])
def test_the_example_notebooks_run(name):
    pytest.importorskip("paddle")
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    notebook = nbformat.read(EXAMPLES / f"{name}.ipynb", 4)
    nbclient.execute(notebook, cwd=str(EXAMPLES), timeout=600)
    pages = [
        x.get("data", {}).get("text/html", "") for cell in notebook.cells for x in cell.get("outputs", ())
    ]
    assert sum("<svg" in page for page in pages) >= 2
