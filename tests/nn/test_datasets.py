import gzip
import re
import struct

import numpy as np
import pytest
from matplotlib.image import imread
from sklearn import datasets as originals

import nn
from nn.__main__ import main, stratified_split

IMAGES = np.random.default_rng(0).integers(0, 256, (10, 2, 3), "uint8")
LABELS = np.arange(10, dtype="uint8") % 3
TRAIN_IMAGES = "train-images-idx3-ubyte"


def encode(array):
    return (
        bytes([0, 0, 8, array.ndim])
        + struct.pack(f">{array.ndim}I", *array.shape)
        + array.tobytes()
    )


def write(folder, rename=str, pack=bytes):
    for split, rows in (("train", slice(7)), ("t10k", slice(7, None))):
        for kind, array in (("images-idx3", IMAGES), ("labels-idx1", LABELS)):
            path = folder / rename(f"{split}-{kind}-ubyte")
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(pack(encode(array[rows])))


def test_the_embedded_data_are_the_originals():
    x, y = nn.datasets.digits()
    assert (x.dtype, x.min(), x.max()) == (np.float32, 0, 1)
    for ours, theirs in [
        ((16 * x, y), originals.load_digits),
        (nn.datasets.iris(), originals.load_iris),
    ]:
        assert all(map(np.array_equal, ours, theirs(return_X_y=True)))


@pytest.mark.parametrize(
    ("rename", "pack"),
    [
        (str, bytes),
        ("{}.gz".format, gzip.compress),
        ("{}.gz".format, bytes),
        (str.upper, gzip.compress),
        (lambda name: name.replace("-idx", ".idx"), bytes),
        (lambda name: f"{name}/{name}", bytes),
        (lambda name: "emnist-digits-" + name.replace("t10k", "test"), bytes),
    ],
)
def test_idx_folders_as_they_come(tmp_path, rename, pack):
    write(tmp_path, rename, pack)
    (tmp_path / f"._{TRAIN_IMAGES}").write_bytes(b"left by macOS")
    x_train, y_train, x_test, y_test = nn.datasets.idx(str(tmp_path))
    assert (x_train.dtype, x_train.shape, y_train.dtype) == (np.float32, (7, 6), np.int64)
    np.testing.assert_allclose(np.vstack([x_train, x_test]), IMAGES.reshape(10, 6) / 255, 1e-7)
    assert [*y_train, *y_test] == LABELS.tolist()


WHOLE = encode(IMAGES[:7])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (WHOLE[:-1], "truncated"),
        (WHOLE[:9], "truncated"),
        (b"", "truncated"),
        (gzip.compress(WHOLE)[:-3], "truncated"),
        (gzip.compress(WHOLE)[:-8] + bytes(8), "damaged"),
        (gzip.compress(b"\0\0\x08\x03" + b"\xff" * 12), "truncated"),
        (WHOLE + b"\0", "goes on past"),
        (b"<html>Not found</html>", "not an IDX file"),
        (encode(IMAGES[:6]), "one label for each"),
        (encode(IMAGES[:7, :1]), "one data set"),
        (None, "has no"),
    ],
    ids=lambda x: x if isinstance(x, str) else "",
)
def test_a_bad_file_gets_one_line_that_names_it(tmp_path, capsys, content, message):
    write(tmp_path)
    (tmp_path / TRAIN_IMAGES).unlink()
    if content is not None:
        (tmp_path / TRAIN_IMAGES).write_bytes(content)
    assert main(["--data", str(tmp_path), "--out", str(tmp_path / "out")]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line and TRAIN_IMAGES in line
    assert not (tmp_path / "out").exists()


def test_files_in_a_subfolder_are_pointed_out(tmp_path):
    (raw := tmp_path / "MNIST" / "raw").mkdir(parents=True)
    write(raw)
    with pytest.raises(FileNotFoundError, match="in a subfolder") as error:
        nn.datasets.idx(tmp_path)
    assert str(error.value).endswith(str(raw))


def test_two_data_sets_in_one_folder_are_not_mixed(tmp_path):
    write(tmp_path, "digits-{}".format)
    write(tmp_path, "letters-{}".format)
    with pytest.raises(ValueError, match="several data sets"):
        nn.datasets.idx(tmp_path)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [("--data absent", "absent is not a folder"), ("--epochs 0", "--epochs"), ("--lr nan", "--lr")],
)
def test_a_bad_flag_gets_one_line(capsys, arguments, message):
    assert main(arguments.split()) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line


def test_the_split_holds_out_a_fifth_of_each_class():
    _, y = nn.datasets.digits()
    rows = np.arange(len(y))
    kept, _, held, held_labels = stratified_split(rows, y, 0)
    assert sorted([*kept, *held]) == rows.tolist()
    assert np.abs(np.bincount(held_labels) - np.bincount(y) / 5).max() < 1
    assert set(held) != set(stratified_split(rows, y, 1)[2])


def test_the_main_job_learns_the_digits_and_draws(tmp_path, capsys):
    assert main(["--out", str(tmp_path / "new")]) == 0
    last = capsys.readouterr().out.splitlines()[-1]
    assert float(re.fullmatch(r"test accuracy: (\d\.\d{4})", last)[1]) >= 0.96
    for name in ("loss_graph.png", "learning_curve.png"):
        assert imread(tmp_path / "new" / name)[..., :3].std() > 0.01
