"""Numba's options and cache, in one place.

A kernel allocates nothing and returns only numbers: callers pass in the space that it needs. That
lets it run without reference counts, which makes calls cheap and compilation quick.

That option, calls by address, and the three patches to a dispatcher rest on private parts of Numba.
So pyproject.toml caps its version; raise the cap once tests/test_compiled.py passes on the next.
With NUMBA_DISABLE_JIT=1, kernels run as plain Python, for a debugger or a coverage tool.
"""

import hashlib
import threading
from collections.abc import Callable
from functools import cache, cached_property, update_wrapper
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar, cast

from traitnet._core.errors import log
from traitnet._core.garbage import without_garbage_collection

_Function = TypeVar("_Function", bound=Callable[..., Any])
_lock = threading.RLock()
_interpreted: dict[int, Callable[..., float]] = {}  # by address, while the compiler is off


def kernel(function: _Function) -> _Function:
    """Compile on the first call, and only then import Numba."""
    return cast(_Function, _Kernel(function))


def summing_kernel(function: _Function) -> _Function:
    """A kernel whose sums may be reordered, so that they can use vector instructions."""
    return cast(_Function, _Kernel(function, fastmath={"reassoc", "contract"}))


def inlined_kernel(function: _Function) -> _Function:
    """A kernel that is copied into its callers, where passing its many arrays would cost more."""
    return cast(_Function, _Kernel(function, forceinline=True))


def address_of(function: Callable[..., float], *arguments: Any) -> int:
    """Where a kernel's code lies, for `call_address` with arguments always of these types."""
    assert isinstance(function, _Kernel)
    if _numba().config.DISABLE_JIT:
        _interpreted[id(function)] = function
        return id(function)
    if function.address is None:
        dispatcher = function.inner
        types = tuple(map(_numba().typeof, arguments))
        dispatcher.compile(types)
        compiled = dispatcher.overloads[types]
        function.address = compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name)
    return function.address


def call_address(address: int, arguments: tuple[Any, ...]) -> float:
    """Within a kernel, call another by its address.

    Numba optimises a function again as part of each caller. This way a search and a score are
    each compiled once, and only when they are used.
    """
    return _interpreted[address](*arguments)


class _Kernel:
    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        self.function, self.options = function, options
        self.address: int | None = None
        self._dispatchers: dict[str, Any] = {}
        update_wrapper(self, function)

    def __call__(self, *arguments: Any) -> Any:
        return self.outer(*arguments)

    @property
    def _numba_type_(self) -> Any:
        """Lets one kernel call another."""
        return self.inner._numba_type_

    @cached_property
    def outer(self) -> Any:
        if _numba().config.DISABLE_JIT:
            import numpy as np

            # Compiled arithmetic wraps round and divides by zero without a word.
            return np.errstate(all="ignore")(self.function)
        return self._dispatcher("outer")

    @cached_property
    def inner(self) -> Any:
        """Without the way in from Python, which takes longer to compile than most kernels."""
        return self._dispatcher("inner", no_cpython_wrapper=True)

    def _dispatcher(self, tag: str, **options: Any) -> Any:
        # Numba's cache notices edits to a function's own file only, so its name carries a digest
        # of every file whose kernels it calls.
        digest = hashlib.sha256()
        for source in sorted({__file__, *self._sources()}):
            digest.update(Path(source).read_bytes())
        code, name = self.function.__code__, self.function.__name__
        copy = FunctionType(code, self.function.__globals__, name, self.function.__defaults__)
        copy.__qualname__ = f"{name}_{tag}_{digest.hexdigest()[:12]}"
        # From Python 3.12, cached_property lets threads race, and the loser's code would be freed.
        with _lock:
            if tag not in self._dispatchers:
                self._dispatchers[tag] = _compile_lazily(copy, self.options | options)
            return self._dispatchers[tag]

    def _sources(self) -> set[str]:
        code = self.function.__code__
        called = (self.function.__globals__.get(name) for name in code.co_names)
        kernels = (other for other in called if isinstance(other, _Kernel))
        return {code.co_filename}.union(*(other._sources() for other in kernels))


def _compile_lazily(function: Callable[..., Any], options: dict[str, Any]) -> Any:
    numba = _numba()
    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}
    try:
        dispatcher = numba.njit(function, cache=True, **options)
        _load_lightly(dispatcher._cache)
    except RuntimeError:
        log.debug("No folder can be written to, so compiled code is not kept.")
        dispatcher = numba.njit(function, **options)

    # Left alone, Numba compiles a function again for each literal argument, such as -1 or True.
    resolve = dispatcher.get_call_template
    dispatcher.get_call_template = lambda types, keywords: resolve(
        [numba.types.unliteral(kind) for kind in types], keywords
    )
    # Searching the compiler's objects for garbage would add a sixth to its time.
    dispatcher.compile = without_garbage_collection()(dispatcher.compile)
    return dispatcher


def _load_lightly(kept: Any) -> None:
    """Numba would first import all that it can compile, and SciPy with it. Damage is forgotten."""
    from numba.core.runtime import rtsys

    def load_or_forget(signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        try:
            return kept._load_overload(signature, context)
        except Exception:  # a damaged pickle can raise anything
            try:
                kept.flush()
            except OSError:
                kept.disable()
            return None

    kept.load_overload = load_or_forget


@cache
def _numba() -> Any:
    import numba
    from numba.core import event

    class Announcer(event.Listener):  # type: ignore[misc]
        def on_start(self, compiling: Any) -> None:
            if compiling.data["dispatcher"].py_func.__module__.startswith("traitnet."):
                _announce()

        def on_end(self, compiled: Any) -> None:
            pass

    event.register("numba:compile", Announcer())
    _define_call_address()
    return numba


def _define_call_address() -> None:
    from numba import types
    from numba.core import cgutils
    from numba.extending import lower_builtin, type_callable

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kinds, convention = signature.args[1].types, context.call_conv
        pointer = convention.get_function_type(types.float64, kinds).as_pointer()
        function, arguments = builder.inttoptr(values[0], pointer), values[1]
        unpacked = cgutils.unpack_tuple(builder, arguments)
        return convention.call_function(builder, function, types.float64, kinds, unpacked)[1]

    type_callable(call_address)(lambda _: lambda address, arguments: types.float64)
    lower_builtin(call_address, types.int64, types.BaseTuple)(generate)


@cache
def _announce() -> None:
    log.info("Compiling for this machine. That takes some seconds, and is kept for later runs.")
