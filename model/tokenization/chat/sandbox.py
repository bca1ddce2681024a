"""The Jinja environment of transformers' chat templates, with limits, because a template comes with a download.

Jinja's sandbox keeps a template from reaching Python's internals, but not from looping or allocating without bound.
A browser has no thread, signal or subprocess to stop it with, so each operation is charged to a budget instead.
"""

from collections.abc import Callable, Iterator, Mapping
from datetime import datetime
from functools import lru_cache, wraps
from typing import Any, NoReturn

from jinja2 import Template, nodes
from jinja2.exceptions import SecurityError
from jinja2.ext import Extension, LoopControlExtension
from jinja2.parser import Parser
from jinja2.runtime import Context, LoopContext, Macro, Undefined
from jinja2.sandbox import ImmutableSandboxedEnvironment, safe_range
from jinja2.utils import Namespace
from jinja2.visitor import NodeTransformer

from . import operations
from .budget import TemplateLimitError, activate_budget, charge_steps, charge_value

MAX_SOURCE_CHARACTERS = 64 * 1024
MAX_OUTPUT_CHARACTERS = 64 * 1024
MAX_DATE_FORMAT_CHARACTERS = 100
NODES_PER_STEP = 8
CURRENT_DATE = datetime(2026, 1, 1)  # fixed, so that an experiment gives the same tokens on every day
COMPARISON_TESTS = (
    "!=", "<", "<=", "==", ">", ">=", "eq", "equalto", "ge", "greaterthan", "gt", "in", "le", "lessthan", "lower", "lt",
    "ne", "upper",
)  # fmt: skip
MODULO_TESTS = ("divisibleby", "even", "odd")


class MessagesRejectedError(Exception):
    """The template called `raise_exception`."""


def render_template(source: str, variables: Mapping[str, object]) -> str:
    """Raise `TemplateLimitError`, `MessagesRejectedError`, or whichever exception the template's code causes."""
    template = _compile_template(source)
    with activate_budget():
        text = template.render(variables)
    if len(text) > MAX_OUTPUT_CHARACTERS:
        raise TemplateLimitError(f"its output has more than {MAX_OUTPUT_CHARACTERS:,} characters")
    return text


@lru_cache(maxsize=16)
def _compile_template(source: str) -> Template:
    if len(source) > MAX_SOURCE_CHARACTERS:
        raise TemplateLimitError(f"it has more than {MAX_SOURCE_CHARACTERS:,} characters")
    environment = _BudgetedEnvironment()
    with activate_budget():  # the compiler evaluates constant expressions
        tree = _ChargeInserter().visit(environment.parse(source))
        return environment.from_string(tree.set_environment(environment))


class _OpaqueNamespace(Namespace):
    def __repr__(self) -> str:
        """Omit the attributes, which `charge_value` does not traverse."""
        return "<Namespace>"


class _GenerationExtension(Extension):
    """`{% generation %}` marks the assistant's text for training, and does not change the output."""

    tags = {"generation"}  # noqa: RUF012 - the base class declares it as an instance variable

    def parse(self, parser: Parser) -> nodes.Node:
        line_number = next(parser.stream).lineno
        return nodes.Scope(parser.parse_statements(("name:endgeneration",), drop_needle=True), lineno=line_number)


class _ChargeInserter(NodeTransformer):
    """Add charges to a syntax tree, wherever the compiled code would do work without calling the environment."""

    def generic_visit(self, node: nodes.Node, *args: Any, **kwargs: Any) -> nodes.Node:
        node = super().generic_visit(node)
        match node:
            case nodes.For() | nodes.Macro() | nodes.CallBlock():  # their code can run more than once
                step_count = nodes.Const(1 + sum(1 for _ in node.find_all(nodes.Node)) // NODES_PER_STEP)
                charge = _apply_filter("charge_steps", step_count)
                node.body.insert(0, nodes.ExprStmt(charge, lineno=node.lineno))
                if isinstance(node, nodes.For) and node.test:
                    node.test = nodes.Or(charge, node.test, lineno=node.lineno)
            case nodes.Output() | nodes.Concat():
                node.nodes = [_apply_filter("charge_value", child) for child in node.nodes]
            case nodes.Compare() | nodes.Operand():
                node.expr = _apply_filter("charge_value", node.expr)
            case nodes.Pair():
                node.key = _apply_filter("charge_value", node.key)
            case nodes.Getitem(arg=nodes.Slice()):
                return _apply_filter("charge_value", node)
        return node


class _BudgetedEnvironment(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset(ImmutableSandboxedEnvironment.default_binop_table)

    def __init__(self) -> None:
        extensions = [_GenerationExtension, LoopControlExtension]
        super().__init__(trim_blocks=True, lstrip_blocks=True, optimized=False, extensions=extensions)
        self.globals = {
            "dict": dict,
            "namespace": _OpaqueNamespace,
            "range": safe_range,
            "raise_exception": _reject_messages,
            "strftime_now": _format_current_date,
        }
        cost_functions = dict.fromkeys(operations.LINEAR_TIME_FILTERS) | operations.COST_FUNCTIONS_BY_FILTER
        self.filters = {
            **{name: self.filters[name] for name in operations.CONSTANT_TIME_FILTERS},
            **{name: _add_charges(self.filters[name], function) for name, function in cost_functions.items()},
            "tojson": _add_charges(operations.format_json),
            "charge_steps": lambda count: charge_steps(int(count)),
            "charge_value": lambda value: charge_value(value),
        }
        tests: dict[str, Any] = self.tests
        tests |= {name: _add_charges(tests[name]) for name in COMPARISON_TESTS}
        tests |= {name: _add_charges(tests[name], _check_number) for name in MODULO_TESTS}

    def getitem(self, obj: Any, argument: Any) -> Any:
        return super().getitem(obj, charge_value(argument))

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        operations.charge_operator(operator, charge_value(left), charge_value(right))
        return super().call_binop(context, operator, left, right)

    def call(self, context: Context, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        """`kwargs` may have the loop's and the block's variables, which `Context.call` removes."""
        keywords = {name: value for name, value in kwargs.items() if name not in ("_loop_vars", "_block_vars")}
        is_global = any(function is other for other in self.globals.values())
        if not (is_global or isinstance(function, Macro | LoopContext | Undefined)):
            method = getattr(function, "__wrapped__", function)  # the sandbox wraps `str.format`
            name, receiver = getattr(method, "__name__", None), charge_value(getattr(method, "__self__", None))
            args = tuple(list(arg) if isinstance(arg, Iterator) else arg for arg in charge_value(args))
            if name in operations.COST_FUNCTIONS_BY_METHOD:
                operations.COST_FUNCTIONS_BY_METHOD[name](receiver, *args, **charge_value(keywords))
            elif name not in operations.LINEAR_TIME_METHODS:
                raise SecurityError(f"the method {name} is not available")
        charge_value((args, keywords))
        return charge_value(super().call(context, function, *args, **kwargs))


def _apply_filter(name: str, node: nodes.Expr) -> nodes.Filter:
    return nodes.Filter(node, name, [], [], None, None, lineno=node.lineno)


def _add_charges(function: Callable[..., Any], cost_function: Callable[..., None] | None = None) -> Callable[..., Any]:
    """Wrap a filter or a test. `cost_function` gets its arguments, without any context that Jinja passes first."""
    context_count = int(hasattr(function, "jinja_pass_arg"))

    @wraps(function)
    def call_with_charges(*args: Any, **kwargs: Any) -> Any:
        if cost_function:  # which may consume an iterator
            args = tuple(list(arg) if isinstance(arg, Iterator) else arg for arg in args)
        charge_value((args, kwargs))
        if cost_function:
            cost_function(*args[context_count:], **kwargs)
        result = function(*args, **kwargs)
        return (charge_value(item) for item in result) if isinstance(result, Iterator) else charge_value(result)

    return call_with_charges


def _check_number(value: object, *args: object) -> None:
    """On a string, `%` would format it."""
    if isinstance(value, str):
        raise TypeError("a string is neither even nor odd")


def _reject_messages(message: object) -> NoReturn:
    raise MessagesRejectedError(message)


def _format_current_date(format: str) -> str:
    if len(format) > MAX_DATE_FORMAT_CHARACTERS:
        raise TemplateLimitError(f"it has a date format of more than {MAX_DATE_FORMAT_CHARACTERS} characters")
    return CURRENT_DATE.strftime(format)
