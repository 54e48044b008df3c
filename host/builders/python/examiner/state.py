"""Finds out whether a tool's modules hold anything that can change, and so whether its instance must be kept.

A fresh instance for each call gives what one process gives only if nothing lasts from call to call. So all that is not
known to be harmless counts as state. A wrong guess in that direction costs no right answer.
"""

import ast
import sys
from collections.abc import Iterable, Iterator

#: These keep nothing between the uses of their functions.
STATELESS_PACKAGES = {"annotated_types", "httpx", "pydantic", "requests", "toolcell", "typing_extensions", "yaml"}
#: A function or a method of one of these names gives what cannot change, and may be called again at each start.
_HARMLESS = """
    bool bytes float frozenset int isinstance len max min print range round str sum tuple
    casefold dedent encode endswith format join lower lstrip removeprefix removesuffix replace rstrip startswith strip upper
    Path PurePath absolute abspath cwd dirname exists expanduser files home is_dir is_file joinpath makedirs mkdir realpath
    resolve with_name with_suffix getenv load_dotenv compile escape basicConfig getLogger setLevel filterwarnings
    Decimal Fraction ZoneInfo date datetime fromisoformat timedelta timezone
    Enum NamedTuple NewType ParamSpec TypeVar TypedDict auto namedtuple ConfigDict Field TypeAdapter field
    abstractmethod asynccontextmanager classmethod computed_field contextmanager dataclass field_serializer
    field_validator final model_validator overload override property setter staticmethod total_ordering unique
    exit prompt resource tool
"""
HARMLESS = set(_HARMLESS.split())
#: A function that calls one of these leaves something behind in its process, or in its /tmp.
LASTING = {"NamedTemporaryFile", "chdir", "gettempdir", "globals", "mkdtemp", "mkstemp", "putenv", "seed", "setattr"}
CONTAINERS = (ast.List, ast.Set, ast.Dict)
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)

Finding = tuple[ast.stmt | ast.expr, str]


class UnreadableKeep(Exception):
    """The author has called `keep` in a way that says nothing to the build."""


def find_state(trees: dict[str, ast.Module], packages: list[str]) -> tuple[bool, str]:
    """Gives whether the instance must be kept, and the reason as a clause."""
    modules = {path: _Module(path, tree, packages) for path, tree in trees.items()}
    for path, module in modules.items():
        if (wanted := module.overruling()) is not None:
            return wanted, f"{path} says so with `keep`"
    for path, module in modules.items():
        for node, what in module.findings():
            return True, f"{path}:{node.lineno} {what}"
    for name in sorted(set(packages) - STATELESS_PACKAGES - sys.stdlib_module_names):
        return True, f"it imports `{name}`, which may hold state"
    return False, "its modules hold nothing that can change"


class _Module:
    def __init__(self, path: str, tree: ast.Module, packages: list[str]) -> None:
        self.path, self.tree = path, tree
        #: The full name of each import, or "" for what is the tool's own.
        self.names: dict[str, str] = {}
        for node in ast.walk(tree):
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
                self.names.setdefault(node.name, "")
            elif isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                for alias in node.names:
                    is_own = getattr(node, "level", 0) or (prefix + alias.name).partition(".")[0] not in packages
                    self.names[alias.asname or alias.name] = "" if is_own else prefix + alias.name

    def name_of(self, node: ast.expr) -> str:
        """The dotted name that an expression goes by, or "" for one of the tool's own functions."""
        if isinstance(node, ast.Attribute):
            return f"{self.name_of(node.value)}.{node.attr}"
        return self.names.get(node.id, node.id) if isinstance(node, ast.Name) else "?"

    def overruling(self) -> bool | None:
        at_top = [node.value for node in self.tree.body if isinstance(node, ast.Expr)]
        for node in ast.walk(self.tree):
            if isinstance(node, ast.Call) and self.name_of(node.func) == "toolcell.keep":
                if node not in at_top or [ast.unparse(it) for it in node.args] not in (["True"], ["False"]):
                    raise UnreadableKeep(f"{self.path}:{node.lineno}: write keep(True) or keep(False), unindented")
                return ast.unparse(node.args[0]) == "True"
        return None

    def findings(self) -> Iterator[Finding]:
        yield from self._in_statements(self.tree.body, has_fields=False)
        yield from self._in_functions(self.tree, None)

    def _in_statements(self, statements: Iterable[ast.AST], has_fields: bool) -> Iterator[Finding]:
        for node in statements:
            match node:
                case ast.If(test=test) if ast.unparse(test).startswith("__name__ =="):
                    pass
                case ast.FunctionDef() | ast.AsyncFunctionDef():
                    yield from self._in_decorators(node.decorator_list)
                    for default in filter(None, [*node.args.defaults, *node.args.kw_defaults]):
                        if not self._is_constant(default):
                            yield default, f"gives `{node.name}` a default that can change"
                case ast.ClassDef():
                    yield from self._in_decorators(node.decorator_list)
                    is_record = node.decorator_list or any(
                        self.name_of(it).startswith("pydantic.") for it in node.bases
                    )
                    yield from self._in_statements(node.body, bool(is_record))
                # Each instance of a dataclass or of a model gets a copy of a field's default.
                case ast.AnnAssign(annotation=hint) if has_fields and "ClassVar" not in ast.unparse(hint):
                    pass
                case (
                    ast.Assign(targets=[target, *_], value=value)
                    | ast.AnnAssign(target=target, value=ast.expr() as value)
                ):
                    if not (ast.unparse(target) in ("__all__", "model_config") or self._is_constant(value)):
                        yield node, f"holds `{ast.unparse(target)}`, which can change"
                case ast.expr() if not self._is_constant(node):
                    yield (
                        node,
                        f"runs `{ast.unparse(node.func if isinstance(node, ast.Call) else node)[:40]}` at its start",
                    )
                case ast.Raise() | ast.AnnAssign() | ast.TypeAlias() | ast.expr():
                    pass
                case _:
                    yield from self._in_statements(ast.iter_child_nodes(node), has_fields)

    def _in_decorators(self, decorators: list[ast.expr]) -> Iterator[Finding]:
        for node in decorators:
            if not (self._is_constant(node) if isinstance(node, ast.Call) else self._is_harmless(node)):
                yield node, f"uses `@{ast.unparse(getattr(node, 'func', node))}`, which may hold state"

    def _is_harmless(self, function: ast.expr) -> bool:
        name = self.name_of(function)
        is_known = name.rpartition(".")[2] in HARMLESS or name in (
            "os.environ.get",
            "sys.path.insert",
            "sys.path.append",
        )
        # Such a call gives a decorator, as in `tool(name="add")(add)`.
        return is_known or name.startswith("toolcell.") or isinstance(function, ast.Call)

    def _is_constant(self, node: ast.AST, is_argument: bool = False) -> bool:
        """A list that is only passed to a harmless function is not held by anything that could change it."""
        if isinstance(node, ast.Lambda):
            return True
        if isinstance(node, ast.Call) and not self._is_harmless(node.func):
            return False
        if (
            isinstance(node, (*CONTAINERS, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp))
            and not is_argument
        ):
            return False
        # `os.getenv("NAME", [])` gives its argument back.
        is_call = isinstance(node, ast.Call) and not self.name_of(node.func).endswith(("getenv", ".get"))
        is_argument = is_call or isinstance(node, ast.Subscript | ast.Compare) or is_argument
        return all(self._is_constant(inner, is_argument) for inner in ast.iter_child_nodes(node))

    def _in_functions(self, node: ast.AST, local: set[str] | None) -> Iterator[Finding]:
        """`local` is `None` outside any function."""
        if isinstance(node, FUNCTIONS):
            stored = {it.id for it in ast.walk(node) if isinstance(it, ast.Name) and isinstance(it.ctx, ast.Store)}
            local = (
                (local or set()) | stored | {it.arg for it in ast.walk(node.args) if isinstance(it, ast.arg)} - {"cls"}
            )
        if isinstance(node, ast.Constant) and str(node.value).startswith("/tmp"):
            yield node, "keeps files in /tmp"
        elif local is None:
            pass
        elif isinstance(node, ast.Global):
            yield node, f"changes `{node.names[0]}`"
        elif isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load):
            if not self._is_own_to_call(node.value, local):
                yield node, f"changes `{ast.unparse(node.value)}`"
        elif isinstance(node, ast.Call):
            name = self.name_of(node.func)
            changes_variables = name.startswith("os.environ.") and name.endswith(("update", "setdefault", "pop"))
            if changes_variables or name.rpartition(".")[2] in LASTING:
                yield node, f"calls `{ast.unparse(node.func)}`, whose effect lasts"
        for inner in ast.iter_child_nodes(node):
            yield from self._in_functions(inner, local)

    def _is_own_to_call(self, node: ast.expr, local: set[str]) -> bool:
        """A harmless call at the top of a module gives nothing else with members to change, but for a bucket."""
        while isinstance(node, ast.Attribute | ast.Subscript) and getattr(node, "attr", "") != "__class__":
            node = node.value
        if isinstance(node, ast.Call):
            return self.name_of(node.func).startswith("toolcell.")
        return isinstance(node, ast.Name) and (node.id in local or node.id not in {*self.names, "cls"})
