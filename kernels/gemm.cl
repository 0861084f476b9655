// C = A B, for row-major matrices: A is m x k, B is k x n. Each size must be a multiple of its tile.
//
//   TILE_M, TILE_N   the part of C that a work-group computes
//   TILE_K           how much of k it holds in local memory at a time
//   WORK_M, WORK_N   the part of C that a work-item keeps in registers
//   VECTOR_K         the vector width for reading A from global memory
//   VECTOR_M         the vector width for reading A from local memory
//   VECTOR_N         the vector width for B and C
//   LANES            how many consecutive work-items lie side by side along n
//   PAD              floats added to each row of A's tile, against bank conflicts
//   BUFFERS          copies of each tile; with two, a step needs one barrier instead of two

#define ITEMS_M (TILE_M / WORK_M)
#define ITEMS_N (TILE_N / WORK_N)
#define ITEMS (ITEMS_M * ITEMS_N)

// Vectors in one row of each tile, and the vectors of each tile that one work-item copies.
#define ROW_A (TILE_K / VECTOR_K)
#define ROW_B (TILE_N / VECTOR_N)
#define COPIES_A (TILE_M * ROW_A / ITEMS)
#define COPIES_B (TILE_K * ROW_B / ITEMS)

#define JOIN_(a, b) a##b
#define JOIN(a, b) JOIN_(a, b)
typedef float vector1;
typedef float2 vector2;
typedef float4 vector4;
typedef JOIN(vector, VECTOR_K) vector_k;
typedef JOIN(vector, VECTOR_M) vector_m;
typedef JOIN(vector, VECTOR_N) vector_n;

#define LANE1(v, i) (v)
#define LANE2(v, i) ((i) == 0 ? (v).x : (v).y)
#define LANE4(v, i) ((i) == 0 ? (v).x : (i) == 1 ? (v).y : (i) == 2 ? (v).z : (v).w)

// Reads one work-item's share of the tiles that start at a and b.
inline void fetch(vector_k *next_a, vector_n *next_b, __global const vector_k *a, __global const vector_n *b,
                  int id, int n, int k)
{
#pragma unroll
    for (int i = 0; i < COPIES_A; i++) {
        int at = id + i * ITEMS;
        next_a[i] = a[at / ROW_A * (k / VECTOR_K) + at % ROW_A];
    }
#pragma unroll
    for (int i = 0; i < COPIES_B; i++) {
        int at = id + i * ITEMS;
        next_b[i] = b[at / ROW_B * (n / VECTOR_N) + at % ROW_B];
    }
}

// Writes that share to local memory, with A transposed.
inline void stage(__local float *tile_a, __local vector_n *tile_b, const vector_k *next_a,
                  const vector_n *next_b, int id)
{
#pragma unroll
    for (int i = 0; i < COPIES_A; i++) {
        int at = id + i * ITEMS;
#pragma unroll
        for (int v = 0; v < VECTOR_K; v++)
            tile_a[(at % ROW_A * VECTOR_K + v) * (TILE_M + PAD) + at / ROW_A] =
                JOIN(LANE, VECTOR_K)(next_a[i], v);
    }
#pragma unroll
    for (int i = 0; i < COPIES_B; i++)
        tile_b[id + i * ITEMS] = next_b[i];
}

__kernel __attribute__((reqd_work_group_size(ITEMS_N, ITEMS_M, 1)))
void gemm(__global const float *a, __global const float *b, __global float *c, int m, int n, int k)
{
    __local vector_m tile_a[BUFFERS][TILE_K][(TILE_M + PAD) / VECTOR_M];
    __local vector_n tile_b[BUFFERS][TILE_K][ROW_B];

    int id = (get_local_id(1) * ITEMS_N + get_local_id(0)) % ITEMS;
    int x = id / (LANES * ITEMS_M) * LANES + id % LANES;
    int y = id / LANES % ITEMS_M;
    int top = get_group_id(1) * TILE_M;
    int left = get_group_id(0) * TILE_N;

    vector_n sum[WORK_M][WORK_N / VECTOR_N];
#pragma unroll
    for (int i = 0; i < WORK_M; i++)
#pragma unroll
        for (int j = 0; j < WORK_N / VECTOR_N; j++)
            sum[i][j] = 0.0f;

    __global const vector_k *from_a = (__global const vector_k *)(a + top * k);
    __global const vector_n *from_b = (__global const vector_n *)(b + left);
    vector_k next_a[COPIES_A];
    vector_n next_b[COPIES_B];
    fetch(next_a, next_b, from_a, from_b, id, n, k);

    for (int step = 0; step < k / TILE_K; step++) {
        int buffer = step % BUFFERS;
        stage((__local float *)tile_a[buffer], tile_b[buffer][0], next_a, next_b, id);
        barrier(CLK_LOCAL_MEM_FENCE);

        // The next tiles are on their way while these are multiplied.
        if (step + 1 < k / TILE_K) {
            from_a += ROW_A;
            from_b += TILE_K * (n / VECTOR_N);
            fetch(next_a, next_b, from_a, from_b, id, n, k);
        }

#pragma unroll
        for (int p = 0; p < TILE_K; p++) {
            vector_m column[WORK_M / VECTOR_M];
            vector_n row[WORK_N / VECTOR_N];
#pragma unroll
            for (int i = 0; i < WORK_M / VECTOR_M; i++)
                column[i] = tile_a[buffer][p][y + i * ITEMS_M];
#pragma unroll
            for (int j = 0; j < WORK_N / VECTOR_N; j++)
                row[j] = tile_b[buffer][p][x + j * ITEMS_N];
#pragma unroll
            for (int i = 0; i < WORK_M; i++)
#pragma unroll
                for (int j = 0; j < WORK_N / VECTOR_N; j++)
                    sum[i][j] += JOIN(LANE, VECTOR_M)(column[i / VECTOR_M], i % VECTOR_M) * row[j];
        }
#if BUFFERS == 1
        barrier(CLK_LOCAL_MEM_FENCE);
#endif
    }

#pragma unroll
    for (int i = 0; i < WORK_M; i++) {
        int line = top + (y + i / VECTOR_M * ITEMS_M) * VECTOR_M + i % VECTOR_M;
        __global vector_n *to = (__global vector_n *)(c + line * n + left);
#pragma unroll
        for (int j = 0; j < WORK_N / VECTOR_N; j++)
            to[x + j * ITEMS_N] = sum[i][j];
    }
}
