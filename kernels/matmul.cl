// C = A B, for row-major n x n matrices. One work-item for each element of C.
__kernel void matmul(__global const float *a, __global const float *b, __global float *c, int n)
{
    int j = get_global_id(0);
    int i = get_global_id(1);

    c[i * n + j] = 0.0f;
    for (int k = 0; k < n; k++)
        c[i * n + j] += a[i * n + k] * b[k * n + j];
}
