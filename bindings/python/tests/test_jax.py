"""JAX, on the CPU and on a GPU."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import ndcopy
from support import counting, on_host, refused


@pytest.fixture
def where(jax, place):
    return jax.devices("cpu" if place == "cpu" else "gpu")[0]


@pytest.mark.parametrize("name", ["bool", "int8", "bfloat16", "float32", "complex64"])
def test_jax_is_a_source(jax, where, name):
    values, dst = counting((4, 5), name, first=0), np.zeros((7, 4), name)
    ndcopy.copy(dst[1:6].T, jax.device_put(values, where))
    assert_array_equal(dst[1:6].T, values)
    assert dst[::6].tobytes() == bytes(dst[::6].nbytes)


def test_jax_is_no_destination(jax, where):
    array = jax.device_put(counting(3), where)
    with refused("invalid_argument", ValueError, "read-only"):
        ndcopy.copy(array, np.zeros(3))
    assert_array_equal(array, counting(3))
    with refused("invalid_argument", TypeError, "jit"):
        jax.jit(on_host)(array)


@pytest.mark.parametrize("name", ["bfloat16", "float32"])
def test_jax_shares_an_array(jax, where, name):
    array = ndcopy.to(counting((3, 4)).T, where, name)
    shared = jax.dlpack.from_dlpack(array)
    assert shared.devices() == {where}
    assert_array_equal(shared, counting((3, 4), name).T)
    interface = array if where.platform == "gpu" else np.asarray(array)
    entries = getattr(interface, "__cuda_array_interface__", None) or interface.__array_interface__
    assert shared.unsafe_buffer_pointer() == entries["data"][0]


def test_a_copy_follows_a_slow_computation(jax, torch, gpu):
    @jax.jit
    def slowly(x):
        identity = jax.numpy.eye(len(x)) + 0 * x
        return jax.lax.fori_loop(
            0, 60, lambda _, y: jax.numpy.dot(y, identity, precision="highest") + 1, x, unroll=True
        )

    values = counting((4096, 4096)) % 1021
    start, tensor = jax.device_put(values), torch.zeros(4096, 4096, device="cuda")
    slowly(start + 1).block_until_ready()
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        event = ndcopy.copy_async(tensor.T, slowly(start))
        assert not event.ready()
        assert_array_equal(tensor.cpu(), values.T + 60)


def test_jax_arrays_as_indices_and_in_a_planned_batch(jax):
    table, dst = jax.numpy.asarray(counting((6, 4))), np.zeros((3, 4))
    ndcopy.gather(dst[:2], table, jax.numpy.asarray([5, 2]))
    ndcopy.BatchPlan([(dst[2], table[3])]).run()
    assert_array_equal(dst, counting((6, 4))[[5, 2, 3]])
