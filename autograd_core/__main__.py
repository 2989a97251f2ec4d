"""`python -m autograd_core`: differentiate a typed expression, and draw it."""

from __future__ import annotations

import argparse
import sys
import textwrap
from pathlib import Path

from .explaining import NonFiniteError, detect_nonfinite, draw, explain, formula
from .explaining.formulas.expressions import FUNCTIONS, ExpressionError, build, parse_values
from .explaining.graphs.picture import FORMATS
from .extend import ancestors

EXAMPLE = 'python -m autograd_core "tanh(w*x + b)" w=0.5 x=2 b=-1 -o graph.png'


def make_parser() -> argparse.ArgumentParser:
    functions = textwrap.fill(f"functions: {', '.join(sorted(FUNCTIONS))}", subsequent_indent="  ")
    parser = argparse.ArgumentParser(
        prog="python -m autograd_core",
        description="Print an expression's value and gradients, and draw its graph.",
        epilog=f"example:\n  {EXAMPLE}\n\n{functions}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("expression", help="numbers, names, + - * / ^, functions, pi and e")
    parser.add_argument("values", nargs="*", metavar="name=value", help="one for each name")
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        metavar="FILE",
        help="a picture (.png, .svg, .pdf, .dot), or a page to step through (.html)",
    )
    parser.add_argument("--local", action="store_true", help="draw the local derivatives too")
    parser.add_argument("--heat", action="store_true", help="colour the gradients by their size")
    parser.add_argument("--steps", action="store_true", help="print each step of the chain rule")
    return parser


def main(arguments: list[str] | None = None) -> None:
    parser = make_parser()
    arguments = sys.argv[1:] if arguments is None else arguments
    if arguments and arguments[0].startswith("-") and not arguments[0].startswith(("--", "-o")):
        # With a space in front, argparse takes -x^2 for an expression and not for an option.
        arguments = [" " * (arguments[0] != "-h") + arguments[0], *arguments[1:]]
    options = parser.parse_intermixed_args(arguments)
    path = options.output
    if path and path.suffix.lower() not in (*FORMATS, ".html"):
        parser.error(f"{path.name!r} must end in .png, .svg, .pdf, .dot or .html.")
    try:
        values = parse_values(options.values)
        y = build(options.expression, values)
    except ExpressionError as error:
        parser.error(str(error))

    y.backward()
    if y.op is not None:
        y.named(next(name for name in ("y", "f", "(result)") if name not in values))
    print(f"{y.name} = {y.data:.10g}")
    used = set(ancestors([y]))
    for name, x in values.items():
        derivative, number = str(formula(y, wrt=x)), f"{x.grad + 0.0:.10g}"
        *shared, last = derivative.splitlines()
        line = f"d{y.name}/d{name} = {number}"
        if x not in used:
            line += f"    ({name} is not in the expression)"
        elif last != number:
            line += f"    from {last}" + f" where {'; '.join(shared)}" * bool(shared)
        print(line)
    try:
        with detect_nonfinite():
            build(options.expression, parse_values(options.values)).backward()
    except NonFiniteError as error:
        print(f"note: {error.what}.", file=sys.stderr)

    if options.steps:
        print(f"\n{explain(y)}")
    if path:
        is_page = path.suffix.lower() == ".html"
        try:
            (explain(y) if is_page else draw(y, local=options.local, heat=options.heat)).save(path)
        except ImportError as error:
            parser.error(str(error))
        except OSError as error:
            parser.error(f"cannot write {path}: {error.strerror}.")
        print(f"Wrote {path}")


if __name__ == "__main__":
    # Redirected on Windows, these would be cp1252, which has no v₁ and no minus sign.
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    main()
