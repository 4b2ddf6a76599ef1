"""Gives the reference each class's docstring as `help` shows it, with its bases' options."""

import inspect
from typing import Any

import griffe


class SharedOptions(griffe.Extension):
    def on_class(self, *, cls: griffe.Class, **_: Any) -> None:
        if cls.docstring and cls.path.startswith(("pyhdreg.methods.", "pyhdreg.rules.")):
            cls.docstring.value = inspect.getdoc(griffe.dynamic_import(cls.path))
