// Sums n floats into one partial sum for each work-group, which the host adds up. A work-group has WG items,
// a power of two, and each first adds up ITEMS of the floats by itself.
__kernel void reduce(__global const float *input, __global float *partials, __local float *sums, int n)
{
    int id = get_local_id(0);
    int first = get_group_id(0) * WG * ITEMS + id;

    float sum = 0.0f;
    for (int i = 0; i < ITEMS; i++)
        if (first + i * WG < n)
            sum += input[first + i * WG];
    sums[id] = sum;

    for (int active = WG / 2; active > 0; active /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (id < active)
            sums[id] += sums[id + active];
    }
    if (id == 0)
        partials[get_group_id(0)] = sums[0];
}
