import ast
from graphlib import TopologicalSorter
from pathlib import Path

import tallybayes

SOURCE = Path(tallybayes.__file__).parent
LAYERS = [
    *["__main__", "cli", "spark", "estimators", "export", "evaluation", "drift", "report", "explain"],
    *["unlabelled", "core scorecard", "families", "shapes", "stats", "text", "tables", "files", "kernels"],
    "atomic arrays checks errors language limits naming paths streams",
]
DEPTH = {package: depth for depth, layer in enumerate(LAYERS) for package in layer.split()}


def imported(node):
    """The modules that some code imports when it runs."""
    if isinstance(node, ast.ImportFrom):
        yield node.module
    elif isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from imported(child)


IMPORTS = {
    (path.relative_to(SOURCE).parts[0].removesuffix(".py"), module)
    for path in SOURCE.rglob("*.py")
    for module in imported(ast.parse(path.read_text(encoding="utf-8")))
}


def test_imports_point_one_way():
    ours = {
        (package, module.split(".")[1]) for package, module in IMPORTS if module.startswith("tallybayes.")
    }
    assert {(package, other) for package, other in ours if DEPTH[other] < DEPTH[package]} == set()


def test_modules_import_in_no_circle():
    def name_of(path):
        return ".".join(path.relative_to(SOURCE.parent).with_suffix("").parts).removesuffix(".__init__")

    graph = {
        name_of(path): {*imported(ast.parse(path.read_text(encoding="utf-8")))} - {name_of(path)}
        for path in SOURCE.rglob("*.py")
    }
    assert graph.keys() <= set(TopologicalSorter(graph).static_order())


def test_only_the_estimators_import_sklearn():
    assert {package for package, module in IMPORTS if module.startswith("sklearn")} == {"estimators"}
