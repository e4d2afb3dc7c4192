"""A stand-in for a GPU, on a build of torch that has none.

Its tensors compute real values on the CPU. Like CUDA it refuses operands from two devices and
`numpy()` without a copy, and like MPS it refuses float64. It also refuses to be pickled.
"""

import contextlib
from unittest import mock

import torch
from torch.utils import _pytree as pytree
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.backend_registration import _setup_privateuseone_for_python_backend

_setup_privateuseone_for_python_backend("standin")
DEVICE = torch.device("standin:0")
_TAKE_CPU_INDICES = ("index", "index_put", "index_put_", "_index_put_impl_")


class DeviceTensor(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, values):
        if values.dtype == torch.float64:
            raise TypeError("this device has no float64")
        layout = {"strides": values.stride(), "storage_offset": values.storage_offset()}
        tensor = cls._make_wrapper_subclass(
            cls, values.size(), dtype=values.dtype, device=DEVICE, **layout
        )
        tensor.on_cpu = values
        return tensor

    @classmethod
    def __torch_dispatch__(cls, operator, types, args=(), kwargs=None):
        return _compute(operator, args, kwargs or {})

    def __getitem__(self, index):
        return super().__getitem__(_as_tensors(index))

    def __setitem__(self, index, value):
        super().__setitem__(_as_tensors(index), value)

    def numpy(self, *, force=False):
        if force:
            return self.on_cpu.detach().clone().numpy()
        raise TypeError("a tensor on a device has to be copied to the CPU first")

    def __reduce_ex__(self, protocol):
        raise TypeError("a tensor on a device was pickled")

    def __repr__(self):
        return f"DeviceTensor({self.on_cpu!r})"


def _as_tensors(index):
    """torch would make a numpy index on the tensor's device, by a route that has no dispatch."""
    parts = index if isinstance(index, tuple) else (index,)
    is_array = [isinstance(part, list) or hasattr(part, "__array_interface__") for part in parts]
    return tuple(torch.as_tensor(p) if flag else p for p, flag in zip(parts, is_array, strict=True))


def _compute(operator, args, kwargs):
    operands = [leaf for leaf in pytree.tree_leaves((args, kwargs)) if torch.is_tensor(leaf)]
    has_ours = any(isinstance(operand, DeviceTensor) for operand in operands)
    destination = kwargs.get("device") or (DEVICE if has_ours else None)
    stays = destination is not None and destination.type == DEVICE.type
    if not (has_ours or stays):
        return operator(*args, **kwargs)
    if has_ours:
        _check_devices(operator.overloadpacket.__name__, args, operands)
    cpu_args, cpu_kwargs = pytree.tree_map_only(DeviceTensor, lambda t: t.on_cpu, (args, kwargs))
    if kwargs.get("device"):
        cpu_kwargs["device"] = torch.device("cpu")
    results = operator(*cpu_args, **cpu_kwargs)

    def placed(result):
        for operand in operands if operator._schema.is_mutable else ():
            if result is getattr(operand, "on_cpu", operand):
                return operand
        return DeviceTensor(result) if stays else result

    return pytree.tree_map_only(torch.Tensor, placed, results)


def _check_devices(name, args, operands):
    if name in _TAKE_CPU_INDICES and isinstance(args[0], DeviceTensor):
        operands = [value for value in args[2:] if torch.is_tensor(value)]
    strangers = [one for one in operands if one.ndim and not isinstance(one, DeviceTensor)]
    if strangers and name != "copy_":
        raise RuntimeError(f"{name} got tensors on two devices")


class _Factories(TorchDispatchMode):
    """It sees the calls that have no operand of ours, such as `zeros(device=)`."""

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        return _compute(operator, args, kwargs or {})


def _gru_cell(cell, inputs, hidden):
    """torch's own would call a fused kernel, which exists only for real GPUs."""
    from_inputs = torch.nn.functional.linear(inputs, cell.weight_ih, cell.bias_ih).chunk(3, dim=1)
    from_hidden = torch.nn.functional.linear(hidden, cell.weight_hh, cell.bias_hh).chunk(3, dim=1)
    reset, update = (torch.sigmoid(from_inputs[k] + from_hidden[k]) for k in range(2))
    return torch.lerp(torch.tanh(from_inputs[2] + reset * from_hidden[2]), hidden, update)


def _lstm_cell(cell, inputs, state):
    gates = torch.nn.functional.linear(inputs, cell.weight_ih, cell.bias_ih)
    gates = gates + torch.nn.functional.linear(state[0], cell.weight_hh, cell.bias_hh)
    admit, forget, candidate, emit = gates.chunk(4, dim=1)
    memory = torch.sigmoid(forget) * state[1] + torch.sigmoid(admit) * torch.tanh(candidate)
    return torch.sigmoid(emit) * torch.tanh(memory), memory


@contextlib.contextmanager
def training_on_it():
    with (
        mock.patch("tron_train._learner._device", return_value=DEVICE),
        mock.patch("torch.nn.GRUCell.forward", _gru_cell),
        mock.patch("torch.nn.LSTMCell.forward", _lstm_cell),
        torch.autograd.set_multithreading_enabled(False),
        _Factories(),
    ):
        yield
