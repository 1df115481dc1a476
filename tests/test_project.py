"""The manual's examples, and the layers that the architecture page promises."""

import ast
import doctest
from pathlib import Path

import kanosa

DOCS = Path(__file__).parents[1] / "docs"
LAYERS = ["audio", "features", "emissions", "hmm", "language", "corpus", "model", "decoding"]
LAYERS += [
    "adaptation",
    "training",
    "api",
    "evaluation",
    "htk",
    "story",
    "wyoming",
    "studio",
    "cli",
]


def test_the_manuals_hmm_examples_hold():
    text = (DOCS / "hmm.md").read_text(encoding="utf-8").replace("```", "")
    examples = doctest.DocTestParser().get_doctest(text, {}, "hmm.md", None, 0)
    failed, attempted = doctest.DocTestRunner().run(examples)
    assert attempted > 10
    assert not failed


def test_imports_point_up_the_layers_only():
    for rank, layer in enumerate(LAYERS):
        for path in (Path(kanosa.__file__).parent / layer).rglob("*.py"):
            nodes = ast.walk(ast.parse(path.read_text(encoding="utf-8")))
            modules = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
            used = {name.split(".")[1] for name in modules if name.startswith("kanosa.")}
            assert not used & set(LAYERS[rank + 1 :]), path
