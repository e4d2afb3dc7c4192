"""Compiling with fewer of LLVM's passes than numba would run.

Numba optimises each function three times, mostly to prune the reference counts that kernels do not
have, makes machine code, and then does it all again inside each caller. Here a function that only
kernels call is tidied and left as IR, and the kernel that Python calls is optimised once.
"""

from types import SimpleNamespace
from typing import Any

from numba.core import codegen, compiler


class _WholeLibrary(codegen.JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout
        for function in module.functions:
            if not function.is_declaration:
                passes, builder = self._codegen._function_pass_manager(opt=1)
                passes.run(function, builder)

    def _optimize_final_module(self) -> None:
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)


class _FragmentLibrary(_WholeLibrary):
    codegen = SimpleNamespace(set_env=lambda name, environment: None)  # see `adopt`

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0


class Whole(compiler.Compiler):
    _library: type[_WholeLibrary] = _WholeLibrary

    def compile_extra(self, function: Any) -> Any:
        self.state.library = self._library(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)


class Fragment(Whole):
    _library = _FragmentLibrary


def adopt(whole: compiler.CompileResult) -> None:
    """Give the fragments in a new kernel their Python environments, which `print` needs."""
    for environment in whole._find_referenced_environments():
        whole.library.codegen.set_env(environment.env_name, environment)
