"""Compiling a function that only kernels call to LLVM's IR, and no further.

Numba would optimise it and make machine code, and then do both again inside each of its callers.
That is half the time that a search takes to compile.
"""

from types import SimpleNamespace
from typing import Any

from numba.core import codegen, compiler


class _Library(codegen.JITCodeLibrary):
    codegen = SimpleNamespace(set_env=lambda name, environment: None)  # see `adopt`

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0


class Fragment(compiler.Compiler):
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _Library(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)


def adopt(whole: compiler.CompileResult) -> None:
    """Give the fragments in a new kernel their Python environments, which `print` needs."""
    for environment in whole._find_referenced_environments():
        whole.library.codegen.set_env(environment.env_name, environment)
