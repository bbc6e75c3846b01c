"""Where the images are: in NumPy on the host, or in another array library on its own device.

Passes over the rows run on the images' device, through the array API standard. What they add up,
and everything that is fitted, is small and stays in NumPy.
"""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array: TypeAlias = NDArray[Any]
# An array of NumPy or of any library of the standard, which gives them no common type.
DeviceArray: TypeAlias = Any

# A megabyte of float64 stays in the cache. On less, threads mostly wait for the interpreter's lock.
_HOST_BLOCK_NUMBERS = 2**17
# Other libraries share each call among their own threads, so they need larger blocks.
_LIBRARY_BLOCK_NUMBERS = 2**20
# A pass holds up to about a dozen float64 arrays of a block's size; this allows for thirty.
_FREE_BYTES_PER_NUMBER = 256
# At this size, starting a GPU kernel takes about a hundredth of the time of running it.
_MOST_GPU_BLOCK_NUMBERS = 2**26


@dataclass(frozen=True)
class Device:
    """An array library's namespace `xp`, and the `place` where it keeps the arrays."""

    xp: Any
    place: Any

    @property
    def is_host(self) -> bool:
        return self.xp is np

    def dtype(self, dtype: DTypeLike) -> Any:
        """The library's own name for one of NumPy's dtypes."""
        return dtype if self.is_host else getattr(self.xp, np.dtype(dtype).name)

    def put(self, array: Array, dtype: DTypeLike | None = None) -> DeviceArray:
        """A NumPy array on this device."""
        if self.is_host:
            return np.asarray(array, dtype)
        # PyTorch takes neither negative strides nor arrays that may only be read.
        return self.xp.asarray(np.array(array, dtype, order="C"), device=self.place)

    def cast(self, array: DeviceArray, dtype: DTypeLike) -> DeviceArray:
        """The array in `dtype`, which is the array itself if it has that dtype already."""
        if self.is_host:
            return np.asarray(array, dtype)
        return self.xp.astype(array, self.dtype(dtype), copy=False)

    def empty(self, shape: tuple[int, ...], dtype: DTypeLike = np.float64) -> DeviceArray:
        with self.selected():
            return self.xp.empty(shape, dtype=self.dtype(dtype), device=self.place)

    def selected(self) -> AbstractContextManager[Any]:
        """CuPy allocates on its current GPU, whichever one it is asked for."""
        return self.place if hasattr(self.place, "mem_info") else nullcontext()

    def free_bytes(self) -> int | None:
        """What a GPU can still allocate; None for a device that shares the host's memory.

        The standard has no way to ask. Both libraries keep freed blocks, which count as free.
        """
        if getattr(self.place, "type", None) == "cuda":
            cuda, place = self.xp.cuda, self.place
            kept = cuda.memory_reserved(place) - cuda.memory_allocated(place)
            return int(cuda.mem_get_info(place)[0] + kept)
        if hasattr(self.place, "mem_info"):
            with self.selected():
                return int(self.place.mem_info[0] + self.xp.get_default_memory_pool().free_bytes())
        return None

    def block_rows(self, width: int, at_least: int = 128) -> int:
        """How many rows of this width make a block; matrix products need `at_least` to run well."""
        return max(at_least, self._block_numbers() // max(width, 1))

    def has_float64(self) -> bool:
        info = self.xp.__array_namespace_info__()
        return "float64" in info.dtypes(device=self.place, kind="real floating")

    def has_true_float32(self) -> bool:
        """Whether float32 products keep all 24 bits. With TF32 or bfloat16 switched on they do not.

        Each library has its own switches, so the product is tried instead.
        """
        if self.is_host:
            return True
        values = np.full((128, 128), 1 + 2.0**-20, np.float32)
        product = self.put(values) @ self.put(np.eye(128), np.float32)
        return product.dtype == self.xp.float32 and np.array_equal(to_host(product), values)

    def _block_numbers(self) -> int:
        if self.is_host:
            return _HOST_BLOCK_NUMBERS
        if (free := self.free_bytes()) is None:
            return _LIBRARY_BLOCK_NUMBERS
        return min(free // _FREE_BYTES_PER_NUMBER, _MOST_GPU_BLOCK_NUMBERS)


HOST = Device(np, "cpu")


def device_of(array: Any) -> Device:
    """The array's device; the host for anything that has to be read through NumPy."""
    if isinstance(array, np.ndarray) or not hasattr(array, "__dlpack_device__"):
        return HOST
    import array_api_compat as compat

    # The passes work in place, which JAX does not allow.
    if not compat.is_array_api_obj(array) or not compat.is_writeable_array(array):
        return HOST
    return Device(compat.array_namespace(array), compat.device(array))


def to_host(array: DeviceArray) -> Array:
    """The array in NumPy, copied only if it is somewhere else."""
    if device_of(array).is_host:
        return np.asarray(array)
    import array_api_compat as compat

    if compat.is_torch_array(array) or compat.is_cupy_array(array):
        return np.asarray(compat.to_device(array, "cpu"))
    return np.from_dlpack(array, device="cpu")


def in_place(name: str, values: DeviceArray) -> DeviceArray:
    """An element-wise function of values that are no longer needed. The standard has no `out`."""
    if isinstance(values, np.ndarray):
        return getattr(np, name)(values, out=values)
    return getattr(device_of(values).xp, name)(values)


def write_product(left: DeviceArray, right: DeviceArray, out: DeviceArray) -> None:
    """`out[...] = left @ right`, which NumPy can do without a copy."""
    if isinstance(out, np.ndarray):
        np.matmul(left, right, out=out)
    else:
        out[...] = left @ right


def summed_products(left: DeviceArray, right: DeviceArray, axis: int = -1) -> DeviceArray:
    """The sum of `left * right` along the last axis or the one before it, broadcasting the rest."""
    if isinstance(left, np.ndarray):
        # NumPy's own `vecdot` is several times slower on short rows and across rows.
        return np.einsum("...i,...i->..." if axis == -1 else "...ij,...ij->...j", left, right)
    return device_of(left).xp.sum(left * right, axis=axis)


def column_sums(rows: DeviceArray) -> DeviceArray:
    """BLAS adds up short rows several times faster than `sum` does."""
    return device_of(rows).xp.ones_like(rows[:, 0]) @ rows
