"""Runs a model's file, and the helpers beside it, from the text that is on disk now.

Python keeps a module that it has imported, and its compiled copy can outlive a quick edit. So these files get
an import of their own, which uses neither, and which leaves `sys.modules` as it was.
"""

import ast
import builtins
import hashlib
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import decode_source
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

_NAME = "sniagp_model"


class _FromText(SourceFileLoader):
    def __init__(self, name: str, path: str, owner: ModelFile) -> None:
        super().__init__(name, path)
        self._owner = owner

    def get_code(self, fullname: str) -> CodeType:
        data = self.get_data(self.path)
        code = compile(data, self.path, "exec", dont_inherit=True)
        self._owner.texts[self.path] = decode_source(data)
        return code

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__builtins__"] = vars(builtins) | {"__import__": self._owner.import_}
        super().exec_module(module)


class ModelFile:
    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        self.texts: dict[str, str] = {}  # of each file that has been run, by its path
        self._modules: dict[str, ModuleType] = {}
        self._beside = {_NAME: True, "sniagp": False}  # whether each top-level name is a helper's
        self._active = False

    def run(self) -> dict[str, Any]:
        """The names that the file defines."""
        module = self._modules[_NAME] = ModuleType(_NAME)
        module.__file__ = str(self.path)
        with self._own_modules():
            _FromText(_NAME, str(self.path), self).exec_module(module)
        return vars(module)

    def digest(self) -> str:
        """Of the texts alone, so that a moved or renamed model keeps it."""
        return hashlib.sha256(repr(sorted(self.texts.values())).encode()).hexdigest()[:16]

    def place(self, name: str) -> str:
        """For a message: the file, and the last line that sets this name."""
        lines = []
        for statement in ast.parse(self.texts[str(self.path)]).body:
            if isinstance(statement, ast.FunctionDef):
                names = [statement.name]
            else:
                names = [
                    x.id
                    for x in ast.walk(statement)
                    if isinstance(x, ast.Name) and isinstance(x.ctx, ast.Store)
                ]
            lines += [statement.lineno] if name in names else []
        return f"{self.path}, line {lines[-1]}" if lines else str(self.path)

    def _is_helper(self, name: str) -> bool:
        top = name.partition(".")[0]
        if top not in self._beside:
            place = self.path.parent / top
            self._beside[top] = place.with_suffix(".py").is_file() or (place / "__init__.py").is_file()
        return self._beside[top]

    def _take_out(self) -> dict[str, ModuleType]:
        helpers = [name for name in sys.modules if self._beside.get(name.partition(".")[0])]
        return {name: sys.modules.pop(name) for name in helpers}

    @contextmanager
    def _own_modules(self) -> Iterator[None]:
        self._hidden, self._active = self._take_out(), True
        sys.modules.update(self._modules)
        sys.meta_path.insert(0, self)
        try:
            yield
        finally:
            sys.meta_path.remove(self)
            self._modules, self._active = self._take_out(), False
            sys.modules.update(self._hidden)

    def import_(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> Any:
        """What an import statement calls in these files, also from within a function."""
        new = name.partition(".")[0] not in self._beside
        if not level and not self._is_helper(name):
            return __import__(name, globals, locals, fromlist, level)
        if not self._active:
            with self._own_modules():
                return __import__(name, globals, locals, fromlist, level)
        if new and not level:  # the user's session may hold an older copy
            top = name.partition(".")[0]
            older = [other for other in sys.modules if other.partition(".")[0] == top]
            self._hidden |= {other: sys.modules.pop(other) for other in older}
        return __import__(name, globals, locals, fromlist, level)

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not self._beside.get(name.partition(".")[0]):
            return None
        PathFinder.invalidate_caches()
        spec = PathFinder.find_spec(name, path or [str(self.path.parent)])
        if spec and spec.origin and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _FromText(name, spec.origin, self)
        return spec
