"""The Python blocks of every Markdown page. tests/command/docs runs the other kinds."""

import os
import re
import shutil
from pathlib import Path

BLOCK = re.compile(r"^ *```(\w+) ?(\S*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
BUILT = ["target", "node_modules"]


def pages(top):
    for folder, children, files in os.walk(top):
        children[:] = [it for it in children if it not in BUILT and not it.startswith(".")]
        yield from (Path(folder, name) for name in files if name.endswith(".md"))


def test_each_pages_python_runs(examples, tmp_path_factory, monkeypatch):
    with_python = [page for page in pages(examples.parent) if "```python" in page.read_text()]
    assert with_python
    for page in with_python:
        monkeypatch.chdir(tmp_path_factory.mktemp(page.stem))
        shutil.copytree(examples, "examples")
        markdown, names, ran = page.read_text(), {}, 0
        for kind, file, text in BLOCK.findall(markdown):
            if file and kind != "sh":
                Path(file).write_text(text)
            elif kind == "python":
                exec(compile(text, f"a block of {page.name}", "exec"), names)
                ran += 1
        assert ran == markdown.count("```python"), page
