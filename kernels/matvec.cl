// y = A x, for a row-major matrix of m rows and n columns. One work-item for each row.
__kernel void matvec(__global const float *a, __global const float *x, __global float *y, int m, int n)
{
    int row = get_global_id(0);
    if (row >= m)
        return;

    float sum = 0.0f;
    for (int j = 0; j < n; j++)
        sum += a[row * n + j] * x[j];
    y[row] = sum;
}
