"""Running a graph as a sequence of XLA programs, with host nodes between them."""

import signal
import threading
import time
from collections import Counter, OrderedDict, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import jax
import numpy as np
from pytensor.compile import SharedVariable
from pytensor.compile.debug.profiling import ProfileStats
from pytensor.graph.basic import Apply, Constant, Variable
from pytensor.graph.fg import FunctionGraph
from pytensor.tensor import TensorType

from mrgstreams.linkers.xla import runtime
from mrgstreams.linkers.xla.disk_cache import compile_or_load
from mrgstreams.linkers.xla.host import HostFunction, convert_to_host, is_numeric
from mrgstreams.linkers.xla.options import Options
from mrgstreams.linkers.xla.program import Program, Stage, trace_program
from mrgstreams.linkers.xla.storage import (
    Cell,
    DeviceValue,
    copy_to_device,
    device_lock,
    install_host_hooks,
    read_cell,
    write_cell,
)
from mrgstreams.linkers.xla.tracing import PaddedArray, get_value

type Values = dict[Variable, Any]
type Signature = tuple[Stage, tuple[tuple[int, ...], ...]]


@contextmanager
def defer_interrupts() -> Iterator[None]:
    """Deliver SIGINT after the block, during which donated weights exist only as its results."""
    is_main_thread = threading.current_thread() is threading.main_thread()
    if not (is_main_thread and callable(handler := signal.getsignal(signal.SIGINT))):
        yield
        return
    received: list[Any] = []
    signal.signal(signal.SIGINT, lambda *arguments: received.append(arguments))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if received:
            handler(*received[0])


class Executor:
    """The VM of a function: it reads `input_cells`, stores the updates and returns the outputs."""

    need_update_inputs = False
    allow_gc = True
    lazy = False

    def __init__(
        self, fgraph: FunctionGraph, input_cells: Sequence[Cell], options: Options
    ) -> None:
        install_host_hooks(Executor)
        self.fgraph, self.options = fgraph, options
        self.device = runtime.find_device(options.device)
        self.storage_map = dict(zip(fgraph.inputs, input_cells, strict=True))
        self.updates = {
            fgraph.inputs[input_index]: fgraph.outputs[output_index]
            for output_index, input_index in (fgraph.update_mapping or {}).items()
        }
        self.returned = fgraph.outputs[: len(fgraph.outputs) - len(self.updates)]
        # The cells whose values stay on the device between calls.
        self.resident_cells = {
            variable: cell
            for variable, cell in self.storage_map.items()
            if isinstance(variable, SharedVariable) and type(variable.type) is TensorType
        }
        self.stages: dict[tuple[frozenset[Apply], frozenset[Apply]], Stage] = {}
        self.first_stage = self._get_stage(fgraph.toposort())
        for variable in self.first_stage.inputs:
            if isinstance(variable, Constant):
                self.resident_cells[variable] = [variable.data]
        self.cells = self.storage_map | self.resident_cells
        self.programs: dict[Signature, list[Program]] = {}
        self.usage_order: OrderedDict[Program, Signature] = OrderedDict()
        self.host_functions: dict[Apply, HostFunction] = {}
        # For `profile=True`.
        self.host_reasons: dict[Apply, str] = {}
        self.host_seconds: defaultdict[Apply, float] = defaultdict(float)
        self.host_call_counts: Counter[Apply] = Counter()
        self.trace_count = self.cache_hit_count = 0
        self.compile_seconds = 0.0

    def __call__(self) -> list[Any]:
        runtime.check_not_forked()
        with device_lock, jax.enable_x64(True), runtime.translate_memory_errors():
            values = self._read_inputs()
            stage: Stage | None = self.first_stage
            while stage is not None:
                program = self._get_program(stage, values)
                stage = self._run_stage(stage, program, values)
            outputs = [self._copy_to_host(variable, values) for variable in self.returned]
            for variable in self.updates.keys() - program.donated:
                update = self.updates[variable]
                value = values.get(update)
                if variable in self.resident_cells and isinstance(value, jax.Array):
                    value = DeviceValue(value, self.device)
                else:
                    value = self._copy_to_host(update, values)
                write_cell(self.cells[variable], value)
        return outputs

    def _read_inputs(self) -> Values:
        values = {}
        for variable, cell in self.cells.items():
            value = read_cell(cell)
            if type(value) is DeviceValue:
                value = value.array if value.device is self.device else np.asarray(value)
            elif is_numeric(variable):
                value = np.asarray(value, variable.type.dtype)
            values[variable] = value
        return values

    @staticmethod
    def _copy_to_host(variable: Variable, values: Values) -> Any:
        value = get_value(values, variable)
        if isinstance(value, np.ndarray) and not value.flags.writeable:
            value = value.copy()  # a static result, which later calls share
        return convert_to_host(variable, value)

    def _get_stage(self, nodes: Sequence[Apply], failed: frozenset[Apply] = frozenset()) -> Stage:
        key = frozenset(nodes), failed
        if key not in self.stages:
            updates = {v: new for v, new in self.updates.items() if v in self.resident_cells}
            self.stages[key] = Stage(nodes, self.fgraph.outputs, updates, failed)
        return self.stages[key]

    def _run_stage(self, stage: Stage, program: Program, values: Values) -> Stage | None:
        """Run `program` and the host nodes after it, updating `values`; return what remains."""
        if failed_node := self._run_program(stage, program, values):
            return self._get_stage(stage.nodes, stage.failed_nodes | {failed_node})
        values.update(program.static_results)
        for node, reason in program.host_nodes.items():
            self.host_reasons[node] = reason
            self._run_host_node(node, values)
        if program.next_stage is not None:
            for variable in values.keys() - program.next_stage.inputs:
                del values[variable]
        return program.next_stage

    def _get_program(self, stage: Stage, values: Values) -> Program:
        signature = stage, tuple([values[variable].shape for variable in stage.numeric_inputs])
        for program in self.programs.get(signature, ()):
            if program.is_valid_for(values):
                self.usage_order.move_to_end(program)
                return program
        program = self._compile_program(stage, values)
        self.programs.setdefault(signature, []).append(program)
        self.usage_order[program] = signature
        if len(self.usage_order) > self.options.max_programs:
            evicted, signature = self.usage_order.popitem(last=False)
            self.programs[signature].remove(evicted)
            if not self.programs[signature]:
                del self.programs[signature]
        return program

    def _compile_program(self, stage: Stage, values: Values) -> Program:
        start_time, options, device = time.perf_counter(), self.options, self.device
        with runtime.apply_tracing_settings(options, device):
            program, traced = trace_program(stage, values, device.platform, options.deterministic)
            if traced is not None:
                compiler_options = runtime.get_compiler_options(options, device)
                program.executable, is_hit = compile_or_load(traced, compiler_options, device)
                self.trace_count += 1
                self.cache_hit_count += is_hit
        if program.remaining_nodes:
            program.next_stage = self._get_stage(program.remaining_nodes)
        self.compile_seconds += time.perf_counter() - start_time
        return program

    def _get_arguments(self, variables: Sequence[Variable], values: Values) -> list[Any]:
        """Return the values of `variables`, first moving those of resident cells to the device."""
        arguments = []
        for variable in variables:
            value = values[variable]
            if isinstance(value, np.ndarray) and variable in self.resident_cells:
                value = values[variable] = copy_to_device(value, self.device)
                write_cell(self.cells[variable], DeviceValue(value, self.device))
            arguments.append(value)
        return arguments

    def _run_program(self, stage: Stage, program: Program, values: Values) -> Apply | None:
        """Add the program's results to `values`, or return the first node whose check failed."""
        if program.executable is None:
            return None
        donated = self._get_arguments(program.donated, values)
        arguments = self._get_arguments(program.arguments, values)
        cells = [self.cells[variable] for variable in program.donated]
        # A run that exhausts memory loses the donated arrays, and that is most likely the first.
        backups = [] if program.has_run else list(map(np.array, donated))
        try:
            with defer_interrupts():
                updates, results, flags = program.executable(donated, arguments)
                for cell, update in zip(cells, updates, strict=True):
                    write_cell(cell, DeviceValue(update, self.device))
            if flags is not None:
                flags.copy_to_host_async()
            if program.next_stage is None:
                for result in jax.tree.leaves(results):
                    result.copy_to_host_async()
            has_failed = None if flags is None else np.asarray(flags)
            if flags is None:  # the caller may modify the inputs once the call returns
                jax.tree.leaves(results or updates[0])[0].block_until_ready()
        except (jax.errors.JaxRuntimeError, ValueError):
            for cell, backup in zip(cells, backups, strict=False):
                write_cell(cell, backup)
            raise
        program.has_run = True

        if has_failed is not None and has_failed.any():
            values.update(zip(program.donated, updates, strict=True))
            return program.checked_nodes[has_failed.argmax()]
        values.update(zip(map(stage.updates.get, program.donated), updates, strict=True))
        for variable, result in zip(program.results, results, strict=True):
            is_padded = type(result) is PaddedArray
            values[variable] = (
                np.array(result.buffer)[: int(result.length)] if is_padded else result
            )
        return None

    def _run_host_node(self, node: Apply, values: Values) -> None:
        start_time = time.perf_counter()
        if node not in self.host_functions:
            self.host_functions[node] = HostFunction(node)
        outputs = self.host_functions[node]([self._copy_to_host(v, values) for v in node.inputs])
        values.update(zip(node.outputs, outputs, strict=True))
        self.host_seconds[node] += time.perf_counter() - start_time
        self.host_call_counts[node] += 1

    def describe(self) -> str:
        """Return the device, the cost of compilation, and the nodes that have run on the host."""
        lines = [
            f"XLA on {self.device.device_kind}: {self.trace_count} programs prepared in "
            f"{self.compile_seconds:.2f}s, {self.cache_hit_count} of them from the disk cache",
            *(f"on the host: {node.op}, because {why}" for node, why in self.host_reasons.items()),
        ]
        return "\n  ".join(lines)

    def update_profile(self, profile: ProfileStats) -> None:
        """Report `describe()` in the message of `profile`, and the host nodes in its tables."""
        name = str(profile.message).partition("\n  XLA on ")[0]
        profile.message = f"{name}\n  {self.describe()}"
        for node, seconds in self.host_seconds.items():
            key = self.fgraph, node
            profile.apply_time[key] += seconds
            profile.apply_callcount[key] += self.host_call_counts[node]
            profile.apply_cimpl[node] = False
        self.host_seconds.clear()
        self.host_call_counts.clear()
