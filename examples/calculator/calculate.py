"""A calculator as a tool. It reads the expression as data, and never runs it as code."""

import ast
import json
import operator
import sys
from collections.abc import Callable

OPERATORS: dict[type[ast.operator], Callable[[float, float], float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
}


def value_of(node: ast.expr) -> float:
    match node:
        case ast.Constant(value=int(number) | float(number)):
            return float(number)
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return -value_of(operand)
        case ast.BinOp(left=left, op=sign, right=right) if type(sign) in OPERATORS:
            return OPERATORS[type(sign)](value_of(left), value_of(right))
    raise ValueError("write only numbers, brackets and + - * / **")


try:
    expression = json.load(sys.stdin)["expression"].strip()
    print(f"{value_of(ast.parse(expression, mode='eval').body):.12g}")
except (ArithmeticError, SyntaxError, ValueError) as error:
    sys.exit(f"That cannot be worked out: {error}")
