"""A pool of one GPU's memory, since allocating and freeing each cost more than most draws do.

All eager work is on one stream, so a block can be reused at once, even with work on it pending.
A block that another library had may be in use on any stream, so it waits for the device.
"""

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from types import ModuleType
from typing import Any

MIN_GRANULARITY, MAX_GRANULARITY = 512, 2 << 20  # of the sizes of blocks
EXPORTED_BLOCK_LIMIT = 64  # idle ones, which make it worth waiting for the device


@lru_cache(maxsize=4096)
def get_block_size(byte_count: int) -> int:
    granularity = min(max(1 << byte_count.bit_length() >> 4, MIN_GRANULARITY), MAX_GRANULARITY)
    return -(-byte_count // granularity) * granularity or granularity


class Pool:
    """Keeps at most `limit` bytes idle.

    `run` calls a function with the context current and the GPU's lock held, and `run_unlocked`
    without the lock.
    """

    def __init__(
        self,
        pycuda: ModuleType,
        run: Callable[..., Any],
        run_unlocked: Callable[..., Any],
        limit: int,
    ) -> None:
        self._pycuda, self._run, self._run_unlocked, self._limit = pycuda, run, run_unlocked, limit
        self._allocations: dict[int, Any] = {}
        self._idle_by_size: defaultdict[int, list[int]] = defaultdict(list)
        self._idle_exported: list[tuple[int, int]] = []
        self._idle_bytes = 0
        self._is_open = True

    def allocate(self, block_size: int) -> int:
        """Return the address of a block. `block_size` comes from `get_block_size`."""
        try:
            address = self._idle_by_size[block_size].pop()  # atomic, so it needs no lock
        except IndexError:
            return self._run(self._allocate_slowly, block_size)
        self._idle_bytes -= block_size
        return address

    def release(self, address: int, block_size: int, is_exported: bool) -> None:
        """The garbage collector calls this in any thread at any time, so it must take no lock."""
        if not self._is_open:
            return
        if self._idle_bytes + block_size > self._limit:
            self._run_unlocked(self._free, [address])
            return
        self._idle_bytes += block_size
        if is_exported:
            self._idle_exported.append((address, block_size))
        else:
            self._idle_by_size[block_size].append(address)

    def free_idle_blocks(self) -> None:
        """Return all idle memory to the driver. For a function that `run` calls."""
        self._reclaim_exported()
        addresses = []
        for block_size, idle in list(self._idle_by_size.items()):
            with suppress(IndexError):  # another thread may take the last one
                while True:
                    addresses.append(idle.pop())
                    self._idle_bytes -= block_size
        self._free(addresses)

    def close(self) -> None:
        """Forget every block, in a forked child."""
        self._is_open = False
        self._idle_by_size.clear()

    def _allocate_slowly(self, block_size: int) -> int:
        is_full = self._idle_bytes and self._idle_bytes + block_size > self._limit
        if is_full or len(self._idle_exported) >= EXPORTED_BLOCK_LIMIT:
            self._reclaim_exported()
        if self._idle_by_size[block_size]:
            return self.allocate(block_size)
        if is_full:
            self.free_idle_blocks()
        try:
            allocation = self._pycuda.mem_alloc(block_size)
        except self._pycuda.MemoryError:
            self.free_idle_blocks()
            allocation = self._pycuda.mem_alloc(block_size)
        self._allocations[int(allocation)] = allocation
        return int(allocation)

    def _reclaim_exported(self) -> None:
        if count := len(self._idle_exported):
            self._pycuda.Context.synchronize()
            for _ in range(count):
                address, block_size = self._idle_exported.pop(0)
                self._idle_by_size[block_size].append(address)

    def _free(self, addresses: list[int]) -> None:
        self._pycuda.Context.synchronize()
        for address in addresses:
            self._allocations.pop(address).free()
