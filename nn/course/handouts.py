"""The students' copy of a notebook: the copy that nbgrader would make, without using nbgrader."""

import ast
import re
from copy import deepcopy
from typing import Any
from urllib.parse import quote

Json = dict[str, Any]

# nbgrader's markers around the text that students must not see.
_SECRET = "SOLUTION|HIDDEN TESTS|MARK SCHEME"
_REGION = re.compile(rf"^([ \t]*).*BEGIN ({_SECRET})(?s:.*?)END \2.*$", re.MULTILINE)
_MARK = re.compile(rf"(BEGIN|END) ({_SECRET})")


def students_copy(notebook: Json) -> Json:
    """Remove a notebook's solutions, and every output or attachment that may show one.

    Parameters
    ----------
    notebook : dict
        The content of an .ipynb file, as `json.load` returns it. It is not changed.

    Returns
    -------
    dict
        The students' copy, in the same format.
    """
    notebook, after_an_answer = deepcopy(notebook), False
    notebook["metadata"].pop("widgets", None)  # widgets store their outputs here
    notebook["cells"] = [
        cell for cell in notebook["cells"] if "solution" not in cell["metadata"].get("tags", [])
    ]
    for cell in notebook["cells"]:
        roles, source = cell["metadata"].get("nbgrader", {}), "".join(cell["source"])
        public = _without_secrets(source, cell["cell_type"] == "code", roles.get("solution"))
        cell["source"] = public.splitlines(keepends=True)
        if public != source:
            after_an_answer = True
            _remove_unused_attachments(cell, public)
        if after_an_answer and cell["cell_type"] == "code":
            cell.update(outputs=[], execution_count=None)
        if roles.get("solution"):
            cell["metadata"].update(deletable=False)
        elif roles.get("grade") or roles.get("locked"):
            cell["metadata"].update(deletable=False, editable=False)
    return notebook


def _remove_unused_attachments(cell: Json, text: str) -> None:
    """Keep only the images that `text` still shows. The others belonged to the solution."""
    for name, image in cell.pop("attachments", {}).items():
        link = rf"attachment:({re.escape(name)}|{re.escape(quote(name))})(?![\w.%-])"
        if cell["cell_type"] != "code" and re.search(link, text):
            cell.setdefault("attachments", {})[name] = image


def _without_secrets(source: str, is_code: bool, is_answer: bool) -> str:
    """The text of a cell, with a prompt in place of each solution."""
    prompt = "# YOUR CODE HERE" if is_code else "YOUR ANSWER HERE"
    if is_answer and "BEGIN SOLUTION" not in source:
        return prompt  # the whole cell is the solution

    def stub(region: re.Match[str]) -> str:
        indent, kind = region.groups()
        if len(_MARK.findall(region[0])) > 2:
            raise ValueError(f"a BEGIN {kind} has no END before the next mark. Add it.")
        if kind != "SOLUTION":
            return ""
        # Raise only inside a function, so that a notebook without answers still runs to its end.
        line = source.count("\n", 0, region.start()) + 1
        raises = is_code and _in_a_function(source, line)
        return indent + prompt + raises * f"\n{indent}raise NotImplementedError()"

    public = _REGION.sub(stub, source)
    if mark := _MARK.search(public):
        raise ValueError(f"a {mark[0]} has no partner. Mark both ends of the region.")
    return public


def _in_a_function(source: str, line: int) -> bool:
    """Whether this line of the code is inside a function."""
    try:
        nodes = ast.walk(ast.parse(source))
    except SyntaxError:  # the cell uses IPython's magic commands; nbgrader would also raise
        return True
    functions = [node for node in nodes if isinstance(node, ast.FunctionDef)]
    return any(node.lineno < line < (node.end_lineno or 0) for node in functions)
