// Gaussian blur of an image. The sampler decides what lies beyond the edges.
__kernel void blur(__read_only image2d_t input, __write_only image2d_t output, sampler_t sampler, int radius,
                   float sigma)
{
    int2 here = (int2)(get_global_id(0), get_global_id(1));

    float4 sum = 0.0f;
    float total = 0.0f;
    for (int dy = -radius; dy <= radius; dy++) {
        for (int dx = -radius; dx <= radius; dx++) {
            float weight = exp(-(dx * dx + dy * dy) / (2.0f * sigma * sigma));
            sum += weight * read_imagef(input, sampler, here + (int2)(dx, dy));
            total += weight;
        }
    }
    write_imagef(output, here, sum / total);
}
