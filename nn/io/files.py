"""Reading safetensors files, and writing a file so that a crash never leaves half of it."""

from __future__ import annotations

import os
import stat
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from ..checks import Array


def read_safetensors(path: Path) -> tuple[dict[str, Array], dict[str, str]]:
    """The arrays and the metadata. NumPy has no bfloat16, so such arrays come as float32."""
    from safetensors import SafetensorError, deserialize, safe_open

    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise FileNotFoundError
        path.open("rb").close()  # safetensors would report any failure as a missing file
    except (FileNotFoundError, NotADirectoryError):
        raise FileNotFoundError(f"there is no file {path}. Name one that nn.save wrote.") from None
    except PermissionError:
        raise PermissionError(
            f"cannot load {path}: no permission to read it. Change that, or load a copy."
        ) from None
    try:
        with safe_open(path, framework="numpy") as file:
            keys = file.keys()
            short = {key for key in keys if file.get_slice(key).get_dtype() == "BF16"}
            raw = dict(deserialize(path.read_bytes())) if short else {}
            arrays = {k: _widened(raw[k]) if k in short else file.get_tensor(k) for k in keys}
            return arrays, file.metadata() or {}
    except (SafetensorError, AttributeError, TypeError) as error:
        raise damaged(path, error) from None


def _widened(raw: dict[str, Any]) -> Array:
    """A bfloat16 is the upper half of a float32."""
    bits = np.frombuffer(raw["data"], "<u2").astype(np.uint32) << 16
    return bits.view(np.float32).reshape(raw["shape"])


def damaged(path: Path, cause: object) -> ValueError:
    """The error for a file that makes no sense."""
    return ValueError(
        f"{path} is truncated, damaged or not a safetensors file of NumPy's types ({cause}). Copy "
        "it again, or write it with nn.save or safetensors.torch.save_file. Nothing was changed."
    )


def write_atomically(path: Path, content: bytes) -> None:
    """Write a temporary file beside the target, and then rename it."""
    target = path.resolve()  # write through a link, not over it
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot save {path}: there is no folder {path.parent}. Make it.")
    if target.is_dir():
        raise IsADirectoryError(f"cannot save {path}: it is a folder. Name a file in it.")
    if path.exists() and not path.is_file():
        raise OSError(f"cannot save {path}: it is a pipe or a device. Name an ordinary file.")
    # A rename needs only the folder's permission, and would replace a file that is protected.
    mode = target.stat().st_mode if target.exists() else None
    if mode is not None and not (mode & 0o222 and os.access(target, os.W_OK)):
        raise PermissionError(f"cannot save {path}: it is read-only. Name another file.")

    prefix = f".nn-{zlib.crc32(os.fsencode(target.name)):08x}-"  # the name itself may be too long
    draft = target.with_name(f"{prefix}{os.urandom(8).hex()}.tmp")
    try:
        while not _is_replaced(target, draft, content, mode):
            pass
    except OSError as error:
        reason = f"cannot save {path}: {error.strerror or error}. Nothing was changed"
        raise OSError(error.errno, reason) from None
    finally:
        with suppress(OSError):
            draft.unlink()
    for leftover in target.parent.glob(f"{prefix}*.tmp"):  # from a process that was killed
        with suppress(OSError):
            leftover.unlink()


def _is_replaced(target: Path, draft: Path, content: bytes, mode: int | None) -> bool:
    """False if another save to the same path has just removed the draft as a leftover."""
    with draft.open("xb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    try:
        if mode is not None:
            draft.chmod(mode)
        draft.replace(target)
    except FileNotFoundError:
        if draft.exists():
            raise
        return False
    return True
