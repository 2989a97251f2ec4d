"""Programs written for earlier releases run, and what they stored opens and goes on as it did."""

import io
import pickle
import subprocess
import sys
from pathlib import Path
from pkgutil import resolve_name

import pytest

import autograd_core as ag
import nn
from tests.release.make import fit, gradients, objects, onwards, trainer

DATA = Path(__file__).with_name("data")
RELEASES = sorted(folder.name for folder in DATA.iterdir())
STORED = {
    (release, name): stored
    for release in RELEASES
    for name, stored in pickle.loads((DATA / release / "objects.pickle").read_bytes()).items()
}
# Tools for libraries, which no stored object holds. They are gone, or their old file has another.
NOT_KEPT = {f"autograd_core.extend:{name}" for name in ("keep_importable", "ancestors", "Notes")}

pytestmark = pytest.mark.filterwarnings(
    "ignore::sklearn.exceptions.InconsistentVersionWarning",
    "ignore::sklearn.exceptions.ConvergenceWarning",
    "ignore::nn.perceptron.ConvergenceWarning",
)


def assert_same(got, expected):
    if isinstance(expected, list):
        for pair in zip(got, expected, strict=True):
            assert_same(*pair)
    elif isinstance(expected, float):
        assert got == pytest.approx(expected, rel=1e-8, abs=1e-12)
    else:
        assert got == expected


@pytest.mark.parametrize(("release", "name"), STORED)
def test_a_pickle_goes_on_as_it_would_have(release, name):
    pickled, expected = STORED[release, name]
    assert_same(onwards(name, pickle.loads(pickled)), expected)


@pytest.mark.parametrize("release", RELEASES)
def test_a_graph_of_each_op_gives_the_same_gradients(release):
    stored = pickle.loads((DATA / release / "ops.pickle").read_bytes())
    assert len(stored) > 50
    for name, (pickled, expected) in stored.items():
        print(name)
        assert_same(gradients(*pickle.loads(pickled)), expected)


def our_instances(thing):
    """All the objects of our classes, and of their subclasses, that a pickle of it would hold."""
    found = []

    class Collector(pickle.Pickler):
        def persistent_id(self, x):
            if any(cls.__module__.startswith(("nn.", "autograd_core.")) for cls in type(x).__mro__):
                found.append(x)

    Collector(io.BytesIO()).dump(thing)
    return [x for x in found if hasattr(x, "__dict__")]


@pytest.mark.slow
def test_old_objects_have_every_attribute_that_new_ones_have():
    missing = set()
    for name, thing in objects():
        attributes = {}
        for x in our_instances(pickle.loads(pickle.dumps(thing))):
            attributes[type(x)] = attributes.get(type(x), vars(x).keys()) & vars(x).keys()
        for release in (release for release in RELEASES if (release, name) in STORED):
            for x in our_instances(pickle.loads(STORED[release, name][0])):
                lacks = [field for field in attributes.get(type(x), ()) if not hasattr(x, field)]
                missing |= {f"{release}: {type(x).__name__}.{field}" for field in lacks}
    assert not missing, f"Add an upgrade to migration.py, or a default: {sorted(missing)}"


@pytest.mark.parametrize("release", RELEASES)
def test_every_class_function_and_op_is_found(release):
    lost = []
    for name, pickled in pickle.loads((DATA / release / "names.pickle").read_bytes()).items():
        if name in NOT_KEPT:
            continue
        try:
            found = pickle.loads(pickled)
        except (ImportError, AttributeError, KeyError) as error:
            lost.append(f"{name}: {error!r}")
        else:
            # An op is found as an op, also where its public name is now a function around it.
            assert isinstance(found, ag.extend.Op) or found is resolve_name(name), name
    assert not lost, "\n".join(["Add the old modules to migration.py.", *lost])


@pytest.mark.slow
@pytest.mark.parametrize("release", RELEASES)
def test_pickles_open_when_nothing_has_been_imported(release):
    program = [sys.executable, "-m", "tests.release.unprepared", DATA / release / "objects.pickle"]
    done = subprocess.run(program, capture_output=True, text=True, cwd=DATA.parents[2])
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("release", RELEASES)
def test_a_checkpoint_resumes(release):
    model, optimizer = trainer(seed=5)
    nn.load(DATA / release / "adam.safetensors", model, optimizer)
    assert_same(fit(model, optimizer).loss, STORED[release, "trainer Adam"][1])


@pytest.mark.parametrize("release", RELEASES)
def test_examples_of_its_docs_run(release, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec((DATA / release / "examples.txt").read_text("utf-8"), {"__name__": "__main__"})
    assert (tmp_path / "iris.safetensors").exists()
