"""CuPy's elementwise, reduction and cuBLAS kernels, with copies and memsets, on two streams."""

import cupy
import numpy

x = cupy.asarray(numpy.arange(128 * 128, dtype=numpy.float64).reshape(128, 128) % 7)
cupy.cuda.Device().synchronize()
for stream in cupy.cuda.Stream.null, cupy.cuda.Stream(non_blocking=True):
    with stream:
        total = cupy.zeros_like(x)
        for step in range(5):
            total += (x.copy() + step) @ x
        print(total.sum(axis=0).get().sum())
