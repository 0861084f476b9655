// The Coulomb potential of a set of atoms (x, y, z, charge) on a square grid in the plane at height z.
// The loop over grid points is unrolled and jammed: a work-item computes JAM points of a row, which share
// each atom's load and its distance in y and z.
__kernel void coulomb(__global const float4 *atoms, __global float *potential, int atom_count, int size,
                      float spacing, float z)
{
    int column = get_global_id(0);
    int row = get_global_id(1);
    int stride = size / JAM;

    float sum[JAM];
    for (int j = 0; j < JAM; j++)
        sum[j] = 0.0f;

    for (int i = 0; i < atom_count; i++) {
        float4 atom = atoms[i];
        float dy = row * spacing - atom.y;
        float dz = z - atom.z;
        float dyz2 = dy * dy + dz * dz;
        for (int j = 0; j < JAM; j++) {
            float dx = (column + j * stride) * spacing - atom.x;
            sum[j] += atom.w * rsqrt(dx * dx + dyz2);
        }
    }

    for (int j = 0; j < JAM; j++)
        potential[row * size + column + j * stride] = sum[j];
}
