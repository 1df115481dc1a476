"""The manual's examples, and the rules that the architecture page promises."""

import ast
import doctest
import subprocess
import sys
from pathlib import Path

import kanosa

DOCS = Path(__file__).parents[2] / "docs"
SOURCE = Path(kanosa.__file__).parent
LAYERS = """
    errors notices files encoder_sizes outputs kernel_cache jit vector_math arrays probability
    blas process cluster workers
    audio features emissions hmm language corpus model confidence adaptation decoding training
    api evaluation htk story wyoming studio cli __main__
""".split()  # noqa: SIM905


def modules():
    for path in SOURCE.rglob("*.py"):
        yield path, ast.parse(path.read_text(encoding="utf-8"))


def test_the_manuals_hmm_examples_hold():
    text = (DOCS / "hmm.md").read_text(encoding="utf-8").replace("```", "")
    examples = doctest.DocTestParser().get_doctest(text, {}, "hmm.md", None, 0)
    failed, attempted = doctest.DocTestRunner().run(examples)
    assert attempted > 10
    assert not failed


def imported_layers(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            start = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            names = ((start + alias.name).split(".") for alias in node.names)
            yield from (name[1] for name in names if name[0] == "kanosa" and len(name) > 1)


def test_imports_point_up_the_layers_only():
    for path, tree in modules():
        if (layer := path.relative_to(SOURCE).parts[0].removesuffix(".py")) != "__init__":
            below = LAYERS[LAYERS.index(layer) + 1 :]
            assert not set(imported_layers(tree)) & set(below), path


def test_every_module_and_public_definition_has_a_docstring():
    def public(node):
        for child in node.body:
            is_definition = isinstance(child, ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef)
            if is_definition and not child.name.startswith("_"):
                yield child
                yield from public(child) if isinstance(child, ast.ClassDef) else ()

    lacking = [
        f"{path.relative_to(SOURCE)}: {getattr(node, 'name', 'the module')}"
        for path, tree in modules()
        for node in (tree, *public(tree))
        if not ast.get_docstring(node)
    ]
    assert not lacking


def test_the_library_leaves_the_process_alone():
    """Only the programs may use `kanosa.process`, which changes the allocator and the collector."""
    program = (
        "import sys, kanosa.api, kanosa.training.train; print('kanosa.process' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "False\n"
    users = {
        path.relative_to(SOURCE).parts[0]
        for path, t in modules()
        if "process" in imported_layers(t)
    }
    assert users <= {"cli", "htk"}
