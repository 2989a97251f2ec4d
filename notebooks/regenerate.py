"""Run notebooks again and store their outputs: python notebooks/regenerate.py [NOTEBOOK ...]"""

import argparse
import os
import tempfile
from base64 import b64decode, b64encode
from io import BytesIO
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from PIL import Image
from traitlets.config import Config

FOLDER = Path(__file__).resolve().parent
NOTEBOOKS = sorted(FOLDER.glob("[0-9][0-9]_*.ipynb"))
# With any other backend from the caller's environment, a notebook would store no plots.
ENVIRONMENT = {
    "PYTHONPATH": str(FOLDER.parent),
    "MPLBACKEND": "module://matplotlib_inline.backend_inline",
}
METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python", "pygments_lexer": "ipython3"},
}


def kernel_config(scratch: Path) -> Config:
    config = Config()
    if os.name == "posix":  # kernels that start together can pick the same TCP port
        config.KernelManager.transport = "ipc"
        config.KernelManager.ip = str(scratch / "kernel")
    return config


def execute(path: Path) -> nbformat.NotebookNode:
    """The notebook after a run in an empty folder, with no record of when or where it ran."""
    notebook = nbformat.read(path, as_version=4)
    with tempfile.TemporaryDirectory() as scratch:
        config = kernel_config(Path(scratch))
        client = NotebookClient(
            notebook, config=config, timeout=60, record_timing=False, coalesce_streams=True
        )
        client.execute(cwd=scratch, env=os.environ | ENVIRONMENT)
    notebook.metadata = nbformat.from_dict(METADATA)
    for cell in notebook.cells:
        for output in cell.get("outputs", []):
            if "image/png" in output.get("data", {}):
                output.data["image/png"] = smaller(output.data["image/png"])
    return notebook


def smaller(png: str) -> str:
    """The picture in 256 colours, which takes under half the space."""
    picture, file = Image.open(BytesIO(b64decode(png))).convert("RGB"), BytesIO()
    picture.quantize(256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE).save(
        file, "png", optimize=True
    )
    return b64encode(file.getvalue()).decode()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("notebooks", nargs="*", type=Path, default=NOTEBOOKS, help="default: all")
    for path in parser.parse_args().notebooks:
        nbformat.write(execute(path), path)  # a notebook that fails is left as it was
        print(f"{path.name}: {path.stat().st_size // 1000} kB")
