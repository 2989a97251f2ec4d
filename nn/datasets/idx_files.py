"""IDX, the format of MNIST: two zero bytes, a type, a count of axes, their lengths, the data."""

from __future__ import annotations

import gzip
import math
import os
import re
import struct
import zlib
from io import BufferedIOBase
from itertools import islice
from pathlib import Path

import numpy as np

from ..checks import Array

UNSIGNED_BYTES = b"\0\0\x08"
MOST_GZIP_EXPANDS = 1032  # the largest ratio of unpacked to packed bytes
FOLDERS_SEARCHED = 1000  # for files that are not where the user said
PIECE = 2**20  # bytes converted at a time, so that the raw data is never held whole


def idx(folder: str | os.PathLike[str]) -> tuple[Array, Array, Array, Array]:
    """Read a data set in MNIST's format from the four IDX files of a folder, gzipped or not.

    Parameters
    ----------
    folder : str or path
        Holds train-images-idx3-ubyte and train-labels-idx1-ubyte, and the same two names with
        t10k or test in place of train.

    Returns
    -------
    x_train : ndarray of float32, shape (n, pixels)
        One image in each row, with pixels from 0 to 1.
    y_train : ndarray of int64, shape (n,)
        The labels.
    x_test, y_test : ndarray
        The same for the test set.

    Examples
    --------
    With the four files of MNIST in a folder::

        x_train, y_train, x_test, y_test = nn.datasets.idx("data/mnist")
    """
    root = Path(folder).expanduser()
    if not root.is_dir():
        raise FileNotFoundError(f"{root} is not a folder. Name the one that holds the IDX files.")
    train = _find(root, "train", "images"), _find(root, "train", "labels")
    test = _find(root, "t10k|test", "images"), _find(root, "t10k|test", "labels")
    (x_train, y_train), (x_test, y_test) = _labelled(*train), _labelled(*test)
    if x_train.shape[1:] != x_test.shape[1:]:
        raise ValueError(
            f"{train[0]} has images of shape {x_train.shape[1:]} and {test[0].name} of shape "
            f"{x_test.shape[1:]}. Use the files of one data set."
        )
    return x_train.reshape(len(x_train), -1), y_train, x_test.reshape(len(x_test), -1), y_test


def _find(root: Path, split: str, kind: str) -> Path:
    pattern = rf"(\w.*[-_])?({split})[-_]{kind}[-_.]idx\d[-_.]ubyte(\.gz)?"
    found: dict[str, Path] = {}  # by the data set's prefix; a plain file goes before its .gz
    for path in sorted(root.iterdir()):
        if match := re.fullmatch(pattern, path.name, re.IGNORECASE):
            # Some unpackers put each file in a folder of its own name.
            for file in sorted(path.glob("[!.]*ubyte*")) if path.is_dir() else [path]:
                found.setdefault(match[1], file)
    if not found:
        name = f"{split.split('|')[0]}-{kind}-idx{3 if kind == 'images' else 1}-ubyte"
        advice = "Name the folder that holds all four IDX files."
        if subfolders := _subfolders_with(pattern, root):
            advice = f"It is in a subfolder, so name that one: {' or '.join(subfolders[:3])}"
        raise FileNotFoundError(f"{root} has no {name} or {name}.gz. {advice}")
    if len(found) > 1:
        names = ", ".join(path.name for path in found.values())
        raise ValueError(f"{root} holds several data sets: {names}. Give each a folder.")
    return found.popitem()[1]


def _subfolders_with(pattern: str, root: Path) -> list[str]:
    """The folders below `root` that hold a file with a matching name."""
    return sorted(
        folder
        for folder, _, files in islice(os.walk(root), FOLDERS_SEARCHED)
        if any(re.fullmatch(pattern, name, re.IGNORECASE) for name in files)
    )


def _labelled(images: Path, labels: Path) -> tuple[Array, Array]:
    y, x = _read(labels, np.int64), _read(images, np.float32)
    if x.ndim < 2 or y.shape != x.shape[:1]:
        raise ValueError(
            f"{images} has shape {x.shape} and {labels.name} has shape {y.shape}. Expected images, "
            "and one label for each. Use the files of one data set."
        )
    x /= 255
    return x, y


def _read(path: Path, dtype: type) -> Array:
    try:
        with path.open("rb") as file:
            size = path.stat().st_size
            if file.peek(2)[:2] == b"\x1f\x8b":  # browsers unpack a download but keep its name
                return _parse(gzip.GzipFile(fileobj=file), size * MOST_GZIP_EXPANDS, dtype)
            return _parse(file, size, dtype)
    except (EOFError, struct.error):
        problem = "is truncated"
    except (gzip.BadGzipFile, zlib.error, ValueError) as error:
        problem = f"is damaged, or is not an IDX file of bytes ({error})"
    raise ValueError(f"{path} {problem}. Download or unpack it again.")


def _parse(file: BufferedIOBase, most_bytes: int, dtype: type) -> Array:
    magic, axes = struct.unpack("3sB", file.read(4))
    if magic != UNSIGNED_BYTES:
        raise ValueError(f"it starts with {magic.hex(' ')}, not {UNSIGNED_BYTES.hex(' ')}")
    shape = struct.unpack(f">{axes}I", file.read(4 * axes))
    size = math.prod(shape)
    if size > most_bytes:
        raise EOFError
    if not size:
        raise ValueError(f"its shape is {shape}")
    data = np.empty(size, dtype)
    for start in range(0, size, PIECE):
        piece = data[start : start + PIECE]
        raw = file.read(len(piece))
        if len(raw) < len(piece):
            raise EOFError
        piece[:] = np.frombuffer(raw, np.uint8)
    if file.read(1):  # reaching the end also makes gzip verify its checksum
        raise ValueError(f"it goes on past its shape {shape}")
    return data.reshape(shape)
