// Matrix products and reductions in cuBLAS, with no kernel of the program's own.
#include "support.cuh"

#include <cublas_v2.h>
#include <vector>

#define CHECK_BLAS(call) check_blas((call), #call)

constexpr int SIZE = 256;
constexpr int CELLS = SIZE * SIZE;

static void check_blas(cublasStatus_t status, const char *call)
{
    if (status != CUBLAS_STATUS_SUCCESS) {
        fprintf(stderr, "%s: %s\n", call, cublasGetStatusString(status));
        exit(EXIT_FAILURE);
    }
}

int main()
{
    std::vector<float> host(CELLS);
    for (int i = 0; i < CELLS; i++)
        host[i] = i % 5 - 2;

    float *a, *c;
    cublasHandle_t blas;
    CHECK(cudaMalloc(&a, CELLS * sizeof(float)));
    CHECK(cudaMalloc(&c, CELLS * sizeof(float)));
    CHECK(cudaMemset(c, 0, CELLS * sizeof(float)));
    CHECK_BLAS(cublasCreate(&blas));
    CHECK_BLAS(cublasSetMatrix(SIZE, SIZE, sizeof(float), host.data(), SIZE, a, SIZE));

    const float one = 1;
    for (int n = 16; n <= SIZE; n *= 2) {
        float sum;
        CHECK_BLAS(cublasSgemm(blas, CUBLAS_OP_N, CUBLAS_OP_T, n, n, SIZE, &one, a, SIZE, a, SIZE,
                               &one, c, SIZE));
        CHECK_BLAS(cublasSgemv(blas, CUBLAS_OP_N, n, n, &one, a, SIZE, a, 1, &one, c, 1));
        CHECK_BLAS(cublasSaxpy(blas, CELLS, &one, a, 1, c, 1));
        CHECK_BLAS(cublasSasum(blas, CELLS, c, 1, &sum));
        printf("%d: %.9g\n", n, sum);
    }

    CHECK_BLAS(cublasGetMatrix(SIZE, SIZE, sizeof(float), c, SIZE, host.data(), SIZE));
    printf("corners: %g %g\n", host.front(), host.back());
    CHECK_BLAS(cublasDestroy(blas));
    CHECK(cudaFree(a));
    CHECK(cudaFree(c));
}
