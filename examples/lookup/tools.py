"""A lookup that knows only exact phrases, so that the model must try again, and a calculator."""

import ast
import json
import operator
import sys
from collections.abc import Callable

FACTS = {"capital of france": "Paris", "paris population": "2.1 million"}
OPERATORS: dict[type[ast.operator], Callable[[float, float], float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
}


def value(node: ast.expr) -> float:
    """Arithmetic only: `eval` would run whatever the model wrote."""
    match node:
        case ast.Constant(value=int(number) | float(number)):
            return number
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return -value(operand)
        case ast.BinOp(left=left, op=op, right=right) if type(op) in OPERATORS:
            return OPERATORS[type(op)](value(left), value(right))
    raise ValueError("use only numbers, brackets and + - * /")


arguments = json.load(sys.stdin)
if sys.argv[1] == "lookup":
    print(FACTS.get(arguments["query"].strip().lower(), "Nothing found. Try other words."))
else:
    try:
        print(value(ast.parse(arguments["expression"].strip(), mode="eval").body))
    except (ArithmeticError, SyntaxError, ValueError) as error:
        sys.exit(f"Cannot work that out: {error}")
