"""A stand-in for a GPU. Its tensors compute on the CPU, and refuse or count what a GPU would refuse or wait for."""

import contextlib
import inspect
import os
import traceback
import weakref
from pathlib import Path
from unittest import mock

import torch
from pytorch_lightning.accelerators import CPUAccelerator
from pytorch_lightning.strategies import SingleDeviceStrategy
from torch.utils._python_dispatch import TorchDispatchMode

from kgbench.kernels import room

DEVICE = torch.device("meta")  # the only other device that autograd accepts in a build for the CPU
SOURCES = tuple(f"{Path(__file__).parents[1] / folder}{os.sep}" for folder in ("kgbench", "experiments"))
# Their result, or its size, is needed on the host.
READS = {"_local_scalar_dense", "nonzero", "bincount", "masked_select", "_unique2", "unique_dim", "equal", "is_nonzero"}
INDEXES = {"index", "index_put", "index_put_", "_index_put_impl_"}


class OnDevice(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    @staticmethod
    def __new__(cls, values):
        layout = {"strides": values.stride(), "storage_offset": values.storage_offset(), "dtype": values.dtype}
        tensor = torch.Tensor._make_wrapper_subclass(cls, values.shape, device=DEVICE, **layout)
        tensor.held = values
        return tensor

    @classmethod
    def __torch_dispatch__(cls, func, types, args=(), kwargs=None):
        raise AssertionError(f"{func} on the stand-in, outside its context")

    def numpy(self, *, force=False):
        assert force, "a device's tensor is no array"
        return self.detach().cpu().numpy()

    def tolist(self):
        return self.cpu().tolist()


def each(function, value):
    if isinstance(value, list | tuple):
        return type(value)(each(function, part) for part in value)
    return function(value) if isinstance(value, torch.Tensor) else value


def is_ours(code):
    return code.co_filename.startswith(SOURCES)


class StandIn(TorchDispatchMode):
    """`waits` says where the host waited for the device, and `fetched` how many bytes came back."""

    def __init__(self):
        super().__init__()
        self.sizes, self.allocated = {}, 0
        self.reset()

    def reset(self):
        self.waits, self.fetched, self.operations, self.peak = [], 0, 0, self.allocated

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        kwargs, name, inputs = kwargs or {}, func.overloadpacket.__name__, []
        each(inputs.append, (args, [*kwargs.values()]))
        there = {id(tensor.held): tensor for tensor in inputs if isinstance(tensor, OnDevice)}
        target = kwargs.get("device")
        stays = bool(there) if target is None else target == DEVICE
        if not (there or stays):
            return func(*args, **kwargs)
        self.operations += not func.is_view
        self.check(name, args, kwargs, [tensor for tensor in inputs if not isinstance(tensor, OnDevice)], stays)

        def unwrap(tensor):
            return getattr(tensor, "held", tensor)

        def wrap(values):
            if id(values) in there and not func.is_view:  # changed in place
                return there[id(values)]
            assert values.dtype != torch.float64, f"{func} gives float64, which MPS lacks"
            self.allocate(values.untyped_storage())
            with torch.inference_mode(inputs[0].is_inference()) if func.is_view else contextlib.nullcontext():
                return OnDevice(values)

        options = {key: "cpu" if key == "device" else each(unwrap, value) for key, value in kwargs.items()}
        result = func(*each(unwrap, args), **options)
        return each(wrap, result) if stays and (name != "copy_" or isinstance(args[0], OnDevice)) else result

    def check(self, name, args, kwargs, on_host, stays):
        if name in ("_to_copy", "copy_"):
            source, arrives = (args[1], isinstance(args[0], OnDevice)) if name == "copy_" else (args[0], stays)
            if not arrives:
                self.fetched += source.nbytes
            blocks = not (kwargs.get("non_blocking") or (name == "copy_" and any(args[2:])))
            waits = not arrives or (blocks and not isinstance(source, OnDevice))
        elif name in INDEXES:  # a mask is counted first, and anything on the host is copied
            assert isinstance(args[0], OnDevice), "a tensor of the host has indices of the device"
            waits = on_host or any(index is not None and index.dtype == torch.bool for index in args[1])
        else:
            assert not any(tensor.ndim for tensor in on_host) or name.endswith("_like"), f"{name} mixes two devices"
            waits = name in READS or (name == "repeat_interleave" and kwargs.get("output_size") is None)
        if waits:
            callers = (frame.f_code for frame, _ in traceback.walk_stack(inspect.currentframe()))
            ours = (f"{Path(code.co_filename).stem}.{code.co_qualname}" for code in callers if is_ours(code))
            self.waits.append(f"{name} in {next(ours, 'a test')}")

    def allocate(self, storage):
        if (key := id(storage)) not in self.sizes:
            self.sizes[key] = storage.nbytes()
            self.allocated += self.sizes[key]
            self.peak = max(self.peak, self.allocated)
            weakref.finalize(storage, self.release, key)

    def release(self, key):
        self.allocated -= self.sizes.pop(key)


@contextlib.contextmanager
def stand_in(free_bytes=0):
    """Within this, DEVICE works, and has so much memory free."""

    def as_on_cpu(function):
        return lambda kind="cpu", *rest, **options: function("cpu" if kind == DEVICE.type else kind, *rest, **options)

    def copied(function):  # PyTorch would drop the values
        def make(*arguments, device=None, **options):
            made = function(*arguments, **options)
            return made if device is None else made.to(device)

        return make

    autocasts = {
        name: as_on_cpu(getattr(torch, name)) for name in ("autocast", "is_autocast_enabled", "get_autocast_dtype")
    }
    with (
        mock.patch.multiple(torch, tensor=copied(torch.tensor), **autocasts),
        mock.patch.object(room, "free_bytes", lambda device: free_bytes if device == DEVICE else 0),
        StandIn() as device,
    ):
        yield device


class AnyDevice(CPUAccelerator):
    def setup_device(self, device):
        pass


def trainer_options():
    return {"strategy": SingleDeviceStrategy(DEVICE, AnyDevice())}
