"""The students' copy of a notebook: what nbgrader would hand out, made without nbgrader."""

import ast
import re
from copy import deepcopy
from typing import Any

Json = dict[str, Any]

# nbgrader's marks around what students must not see.
_SECRET = "SOLUTION|HIDDEN TESTS|MARK SCHEME"
_REGION = re.compile(rf"^([ \t]*).*BEGIN ({_SECRET})(?s:.*?)END \2.*$", re.MULTILINE)
_MARK = re.compile(rf"(BEGIN|END) ({_SECRET})")


def students_copy(notebook: Json) -> Json:
    """The notebook without its solutions, and without any output that may have come from one."""
    notebook, after_an_answer = deepcopy(notebook), False
    notebook["metadata"].pop("widgets", None)  # the state of outputs
    notebook["cells"] = [
        cell for cell in notebook["cells"] if "solution" not in cell["metadata"].get("tags", [])
    ]
    for cell in notebook["cells"]:
        roles, source = cell["metadata"].get("nbgrader", {}), "".join(cell["source"])
        public = _without_secrets(source, cell["cell_type"] == "code", roles.get("solution"))
        cell["source"] = public.splitlines(keepends=True)
        after_an_answer |= public != source
        if after_an_answer and cell["cell_type"] == "code":
            cell.update(outputs=[], execution_count=None)
        if roles.get("solution"):
            cell["metadata"].update(deletable=False)
        elif roles.get("grade") or roles.get("locked"):
            cell["metadata"].update(deletable=False, editable=False)
    return notebook


def _without_secrets(source: str, is_code: bool, is_answer: bool) -> str:
    prompt = "# YOUR CODE HERE" if is_code else "YOUR ANSWER HERE"
    if is_answer and "BEGIN SOLUTION" not in source:
        return prompt  # the whole cell is the solution

    def stub(region: re.Match[str]) -> str:
        indent, kind = region.groups()
        if len(_MARK.findall(region[0])) > 2:
            raise ValueError(f"a BEGIN {kind} has no END before the next mark. Add it.")
        if kind != "SOLUTION":
            return ""
        # Only a function raises, when it is called, so that an unanswered notebook runs to its end.
        line = source.count("\n", 0, region.start()) + 1
        raises = is_code and _in_a_function(source, line)
        return indent + prompt + raises * f"\n{indent}raise NotImplementedError()"

    public = _REGION.sub(stub, source)
    if mark := _MARK.search(public):
        raise ValueError(f"a {mark[0]} has no partner. Mark both ends of the region.")
    return public


def _in_a_function(source: str, line: int) -> bool:
    try:
        nodes = ast.walk(ast.parse(source))
    except SyntaxError:  # the cell has IPython's magics, and nbgrader's stub is always safe
        return True
    functions = [node for node in nodes if isinstance(node, ast.FunctionDef)]
    return any(node.lineno < line < (node.end_lineno or 0) for node in functions)
