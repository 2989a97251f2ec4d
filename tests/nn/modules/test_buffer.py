import numpy as np
import pytest

import autograd_core as ag
import nn


class Centre(nn.Module):
    def __init__(self):
        self.mean, self.calls = nn.Buffer(np.zeros(2), "float32"), nn.Buffer(0)

    def forward(self, x):
        self.mean.assign(0.5 * self.mean + 0.5 * x.mean(axis=0))
        self.calls.assign(self.calls + 1)
        return x - self.mean


@pytest.mark.parametrize("wrap", [lambda f: f, ag.jit])
def test_a_buffer_is_updated_and_saved_and_never_trained(wrap):
    layer = Centre()
    f = wrap(lambda x: layer(x))
    for _ in range(2):
        f(ag.Tensor([[2.0, 0.0], [6.0, 16.0]]))
    assert layer.state_dict()["mean"].tolist() == [3, 6] and layer.calls.item() == 2
    assert layer.mean.dtype == "float32" and not layer.parameters()


def test_assign_keeps_no_graph_and_no_hold_on_the_array():
    buffer, array = nn.Buffer([0.0, 0.0]), np.ones(2)
    buffer.assign(ag.Tensor([1.0, 2.0], requires_grad=True) * 2)
    assert buffer.tolist() == [2, 4] and buffer.op is None and not buffer.requires_grad
    buffer.assign(array)
    array[0] = 5
    assert buffer.tolist() == [1, 1]
    buffer.assign(3)
    buffer.data[0] = 4
    assert buffer.tolist() == [4, 3]


def test_assign_refuses_another_shape_and_rounding():
    with pytest.raises(ValueError, match=r"shape \(2,\) and the value \(1, 2\)"):
        nn.Buffer([0.0, 0.0]).assign(np.ones((1, 2)))
    with pytest.raises(TypeError, match="round"):
        nn.Buffer(0).assign(0.5)
