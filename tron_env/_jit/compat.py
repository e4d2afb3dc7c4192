"""Every use of numba's private names, and what happens in a version that lacks one.

Without the names that the disk cache needs, kernels are compiled in every process. Without those
that our compiler pipeline needs, numba's stock pipeline compiles them, more slowly.
"""

import itertools
import os
import secrets
import warnings
from types import SimpleNamespace
from typing import Any

import numba
from numba.core import bytecode, codegen, compiler, serialize
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher, cpu_target
from numba.core.runtime import rtsys

from tron_env._util.errors import InputError

if numba.config.DISABLE_JIT:
    raise InputError("NUMBA_DISABLE_JIT is set, but tron-env's kernels only run compiled; unset it")

# Without numba's runtime (NRT), kernels cannot allocate, and so they never count references.
NO_RUNTIME = {"_nrt": False}


def _supports(feature: str, *required: tuple[object, str]) -> bool:
    """Whether each object has its space-separated attributes. Warns if one is missing."""
    missing = [n for owner, names in required for n in names.split() if not hasattr(owner, n)]
    if missing:
        lack = f"numba {numba.__version__} has no {missing[0]}"
        warnings.warn(f"{lack}, so tron-env starts slowly, without its {feature}", stacklevel=2)
    return not missing


_codegen = cpu_target.target_context.codegen()
_library = _codegen.create_library("probe")
HAS_CACHE = _supports(
    "disk cache",
    (bytecode.FunctionIdentity, "_unique_ids"),
    (compiler.CompileResult, "_rebuild _reduce"),
    (CPUDispatcher(lambda: None), "_cache"),
)
HAS_PIPELINE = _supports(
    "compiler pipeline",
    (_codegen, "_data_layout _function_pass_manager _module_pass_manager"),
    (_library, "_codegen _final_module _finalized _ensure_finalized"),
    (_library, "_optimize_functions _optimize_final_module _finalize_final_module"),
    (compiler.CompileResult, "_find_referenced_environments"),
)


def struct_value(proxy: Any) -> Any:
    """The LLVM value of one of numba's struct proxies."""
    return proxy._getvalue()


def has_fixed_signatures(dispatcher: Any) -> bool:
    """Whether it was declared as `@njit("int64(int64)")`, and so casts its arguments."""
    return not getattr(dispatcher, "_can_compile", True)


# The disk cache


def _randomize_symbols() -> None:
    """Number symbols from a random start, or those cached by different processes would collide."""
    bytecode.FunctionIdentity._unique_ids = itertools.count(secrets.randbits(60))


_randomize_symbols()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_randomize_symbols)
    # A fork waits for other threads to finish compiling, or the child would inherit a held lock.
    os.register_at_fork(
        before=global_compiler_lock.acquire,
        after_in_parent=global_compiler_lock.release,
        after_in_child=global_compiler_lock.release,
    )


def set_cache(dispatcher: Any, cache: Any) -> None:
    if HAS_CACHE:
        dispatcher._cache = cache


def dump_result(result: Any) -> bytes:
    return serialize.dumps(result._reduce())


def load_result(data: bytes, context: Any) -> Any:
    rtsys.initialize(context)  # The rest of numba's start-up is needed only to compile.
    return compiler.CompileResult._rebuild(context, *serialize.loads(data))


# The compiler pipeline. Numba optimises each function three times, mostly to prune reference
# counts, emits machine code, and repeats all that inside each caller. Here a callee stays as
# lightly optimised IR, and the kernel that Python calls is optimised once.


class _KernelLibrary(codegen.JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout
        for function in module.functions:
            if not function.is_declaration:
                passes, builder = self._codegen._function_pass_manager(opt=1)
                passes.run(function, builder)

    def _optimize_final_module(self) -> None:
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)


class _CalleeLibrary(_KernelLibrary):
    codegen = SimpleNamespace(set_env=lambda name, environment: None)  # The kernel sets them.

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0


class _CalleeCompiler(compiler.Compiler):
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _CalleeLibrary(_codegen, function.__qualname__)
        return super().compile_extra(function)


class _KernelCompiler(compiler.Compiler):
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _KernelLibrary(_codegen, function.__qualname__)
        self.state.library.enable_object_caching()
        result = super().compile_extra(function)
        for environment in result._find_referenced_environments():  # `print` in a callee needs it.
            _codegen.set_env(environment.env_name, environment)
        return result


CalleeCompiler = _CalleeCompiler if HAS_PIPELINE else compiler.Compiler
KernelCompiler = _KernelCompiler if HAS_PIPELINE else compiler.Compiler


class RedirectingDispatcher(CPUDispatcher):
    """Python calls this dispatcher, and compiled code calls its `callee` instead."""

    callee: Any

    @property
    def _numba_type_(self) -> Any:
        return numba.typeof(self.callee)
