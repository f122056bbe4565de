"""A Numba kernel with explicit copies on a stream, then with the copies that Numba adds itself."""

import numpy
from numba import cuda

# numba-cuda looks this alias up when it first compiles, and NumPy 2.5 has dropped it.
if not hasattr(numpy, "row_stack"):
    numpy.row_stack = lambda arrays: numpy.vstack(arrays)


@cuda.jit
def count_values(values, bins):
    index = cuda.grid(1)
    if index < values.size:
        cuda.atomic.add(bins, values[index] % bins.size, 1)


values = numpy.arange(1 << 16, dtype=numpy.int32) * 3 // 7
stream = cuda.stream()
gpu_values = cuda.to_device(values, stream=stream)
gpu_bins = cuda.to_device(numpy.zeros(10, dtype=numpy.int32), stream=stream)
for _ in range(10):
    count_values[256, 256, stream](gpu_values, gpu_bins)
bins = gpu_bins.copy_to_host(stream=stream)
stream.synchronize()

count_values[256, 256](values, bins)
print(bins.tolist())
