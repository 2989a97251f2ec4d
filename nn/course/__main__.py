"""Write the students' copies of notebooks, with no solutions in them."""

import argparse
import json
from collections.abc import Sequence
from pathlib import Path

from .handouts import students_copy


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command. By default, `arguments` come from the command line."""
    parser = argparse.ArgumentParser(prog="python -m nn.course", description=__doc__)
    parser.add_argument("sources", nargs="+", type=Path, help="notebooks, or folders of them")
    parser.add_argument("folder", type=Path, help="where the copies go; no file is overwritten")
    options = parser.parse_args(arguments)
    if options.folder.suffix == ".ipynb" or options.folder.is_file():
        parser.error(f"{options.folder} is not a folder. End with the folder for the copies.")

    copies = {}  # make every copy before writing any, so that an error leaves no partial result
    for source in options.sources:
        paths = sorted(source.glob("*.ipynb")) if source.is_dir() else [source]
        if not paths:
            parser.error(f"there is no notebook in {source}. Name a folder of .ipynb files.")
        for path in paths:
            target = options.folder / path.name
            if target in copies:
                parser.error(f"two notebooks are called {path.name}. Rename one.")
            if target.exists():
                parser.error(f"{target} exists, and may contain work. Choose another folder.")
            try:
                copies[target] = students_copy(json.loads(path.read_bytes()))
            except (json.JSONDecodeError, UnicodeDecodeError, KeyError, TypeError):
                parser.error(f"{path} is not a notebook. Name .ipynb files that Jupyter saved.")
            except (OSError, ValueError) as error:
                parser.error(f"{path}: {error}")

    try:
        options.folder.mkdir(parents=True, exist_ok=True)
        for target, notebook in copies.items():
            target.write_text(json.dumps(notebook, indent=1, ensure_ascii=False) + "\n", "utf-8")
            print(target)
    except OSError as error:
        parser.error(f"{error}. Choose a folder that you can write to.")


if __name__ == "__main__":
    main()
