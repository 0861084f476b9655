// y = A x, strip-mined: each row is summed in blocks of BLOCK columns, and then the columns left over.
__kernel void matvec_strip(__global const float *a, __global const float *x, __global float *y, int m, int n)
{
    int row = get_global_id(0);
    if (row >= m)
        return;

    float sum = 0.0f;
    int j = 0;
    for (; j + BLOCK <= n; j += BLOCK)
        for (int k = 0; k < BLOCK; k++)
            sum += a[row * n + j + k] * x[j + k];
    for (; j < n; j++)
        sum += a[row * n + j] * x[j];
    y[row] = sum;
}
