"""Generates the Maned programs that measure the compiler and its executables, not its kernels."""

from itertools import cycle

# The size of the long programs, counting parameters, distinct literals and ops.
VALUES = 4096
DIRECTIVES = "mnd::quantmax=1000;\nmnd::quantmin=-1000;\nmnd::quantres=0;\n"

# Each step keeps a square matrix's shape, and comes with the number of values it adds.
MIXED_STEPS = [
    ("w matmul", 1),
    ("x add relu", 2),
    ("transpose w mul", 2),
    ("{lo: -1000, hi: 1000} clip layernorm x sub", 3),
    ("dup tensor_max {index: 0} slice sub", 3),
    ("k {padding: 1} conv2d {index: 0} slice", 2),
    ("dup softmax add", 2),
    ("dup x > add", 2),
    ("w concat {kernel_size: 1} maxpool2d {rows: 2, cols: -1} reshape tensor_mean", 4),
    ("{index: 0} slice x add", 2),
    ("dup abs isqrt div", 3),
    ("dup tanh sub", 2),
]


def flow(parameters: str, statements: list[str], defaults: str = "") -> str:
    body = "".join(f"    {statement}\n" for statement in statements)
    return f"{DIRECTIVES}{defaults}calc::lambda_flow main({parameters}) {{\n{body}}} return y;\n"


def pipeline(parameters: str, steps: list[str], defaults: str = "") -> str:
    """A flow that passes `x` through the steps in turn."""
    names = ["x", *(f"v{index}" for index in range(1, len(steps))), "y"]
    statements = [f"{names[at]} {step} {names[at + 1]} =" for at, step in enumerate(steps)]
    return flow(parameters, statements, defaults)


def small() -> str:
    defaults = "in::x = [[1, 2], [3, 4]];\nin::w = [[5, -6], [7, -8]];\n"
    return pipeline("x, w", ["w matmul", "1 add relu"], defaults)


def elementwise_chain() -> str:
    """Elementwise ops, each with a constant of its own."""
    constants = range(2, 2 + (VALUES - 2) // 2)
    ops = cycle(["mul", "add", "mul", "sub", "div"])
    return pipeline("x", [*(f"{constant} {next(ops)}" for constant in constants), "abs"])


def mixed_ops(room: int = VALUES) -> str:
    """Products, convolutions, reductions, table functions and layout ops."""
    steps, room = [], room - 3
    for step, values in cycle(MIXED_STEPS):
        if values > room:
            break
        steps.append(step)
        room -= values
    return pipeline("x, w, k", steps + ["x add"] * room)


def distinct_shapes() -> str:
    """A matrix that gains a row at each step, so that no two steps can share known-shape code."""
    return pipeline("x, row", ["row concat dup mul"] * ((VALUES - 2) // 2))


def scanned(steps: int) -> str:
    """A loop of that many steps."""
    step = "calc::lambda_flow step(s) { s 3 mul 1 add 1009 mod next = } return next;\n"
    return pipeline("x", [f"{{flow: step, steps: {steps}}} scan"], step)


def product_chain(steps: int, size: int) -> str:
    """Dependent products and elementwise ops, of which only a few are ever live together."""
    defaults = f"in::x = {size} {size} random;\nin::w = {size} {size} random;\n"
    return pipeline("x, w", ["w matmul 3 div x add"] * steps + ["tensor_sum"], defaults)
