// More kernels that are each slow, or as fast as they can be, for one known reason. A comment marks the line to blame.
//   nvcc -O2 -arch=native -lineinfo planted_others.cu -o planted_others && ./planted_others [ROUNDS]
#include <cstdio>
#include <cstdlib>

constexpr int SIDE = 8192, N = SIDE * SIDE;

__device__ int thread() { return blockIdx.x * blockDim.x + threadIdx.x; }
__device__ int threads() { return gridDim.x * blockDim.x; }

__global__ void fill(float4 *out) {
    out[thread()] = make_float4(1, 2, 3, 4);  // memory_roof
}

__global__ void largest(float *out, const float4 *in, int count) {
    float best = 0;
    for (int i = thread(); i < count; i += threads()) {
        float4 x = in[i];  // memory_roof
        best = fmaxf(fmaxf(best, x.x), fmaxf(x.y, fmaxf(x.z, x.w)));
    }
    out[thread()] = best;
}

__global__ void doubles(double *out, int turns) {
    double a = threadIdx.x, b = a + 1, c = a + 2, d = a + 3;
    for (int k = 0; k < turns; k++) a = a * 0.5 + b, b = b * 0.25 + 1, c = c * 0.5 + d, d = d * 0.25 + 2;  // compute_roof
    out[thread()] = a + b + c + d;
}

__global__ void hashes(unsigned *out, int turns) {
    unsigned a = thread(), b = a + 1;
    for (int k = 0; k < turns; k++) a ^= a >> 7, a ^= b & k, b ^= b >> 9, b ^= a | k;  // compute_roof
    out[thread()] = a + b;
}

__global__ void transpose(float *out, const float *in) {
    int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 8 + threadIdx.y;
    out[x * SIDE + y] = in[y * SIDE + x];  // uncoalesced
}

struct Particle { float mass, others[15]; };

__global__ void masses(float *out, const Particle *particles) {
    out[thread()] = 2 * particles[thread()].mass;  // uncoalesced
}

__global__ void gather(float *out, const float *in, const int *places) {
    out[thread()] = in[places[thread()]];  // uncoalesced
}

__global__ void transpose_tiles(float *out, const float *in) {
    __shared__ float tile[32][32];
    int x = blockIdx.x * 32, y = blockIdx.y * 32;
    for (int k = threadIdx.y; k < 32; k += 8) tile[k][threadIdx.x] = in[(y + k) * SIDE + x + threadIdx.x];
    __syncthreads();
    for (int k = threadIdx.y; k < 32; k += 8) out[(x + k) * SIDE + y + threadIdx.x] = tile[threadIdx.x][k];  // bank_conflicts
}

__global__ void strided_stores(float *out, int turns) {
    __shared__ volatile float slots[256 * 8];
    for (int k = 0; k < turns; k++) slots[threadIdx.x * 8 + k % 8] = k;  // bank_conflicts
    out[thread()] = slots[threadIdx.x * 8];
}

__global__ void histogram(int *bins, const int *values) {
    atomicAdd(&bins[values[thread()] % 64], 1);  // atomics
}

__global__ void block_totals(float *out, int turns) {
    __shared__ float total;
    for (int k = 0; k < turns; k++) atomicAdd(&total, threadIdx.x * 0.5f);  // atomics
    __syncthreads();
    out[blockIdx.x] = total;
}

__global__ void __launch_bounds__(1024, 2) spills(float *out, int turns) {
    float values[64];
#pragma unroll
    for (int i = 0; i < 64; i++) values[i] = threadIdx.x + i;
    for (int k = 0; k < turns; k++)
#pragma unroll
        for (int i = 0; i < 64; i++) values[i] = values[i] * 0.5f + values[(i + 17) % 64];  // local_memory
    float sum = 0;
#pragma unroll
    for (int i = 0; i < 64; i++) sum += values[i];
    out[thread()] = sum;
}

__global__ void own_stack(int *out, int turns) {
    int stack[96], top = 0, state = blockIdx.x;
    for (int k = 0; k < turns; k++) stack[top] = k, top = (top + 5) % 96, state += stack[(top + 91 + (state & 1) * 91) % 96];  // local_memory
    out[thread()] = state;
}

__global__ void large_tile(float *out, int turns) {
    extern __shared__ float unused[];
    float x = threadIdx.x;
    for (int k = 0; k < turns; k++) x = x * x + 0.25f;  // low_occupancy
    out[thread()] = x;
}

__global__ void copy_beside_tile(float *out, const float *in, int count) {
    extern __shared__ float unused[];
    for (int i = thread(); i < count; i += threads()) out[i] = in[i];  // low_occupancy
}

__global__ void one_block_sums(float *out, const float *in, int count) {
    float sum = 0;
    for (int i = threadIdx.x; i < count; i += blockDim.x) sum += in[i];  // small_grid
    out[threadIdx.x] = sum;
}

__global__ void few_rows(float4 *out, const float4 *in, int count) {
    for (int i = thread(); i < count; i += threads()) out[i] = in[i];  // small_grid
}

__global__ void walk_lists(int *out, const int *next, int hops) {
    int at = thread() / 32 * 7919;
    for (int k = 0; k < hops; k++) at = next[at];  // memory_latency
    out[thread()] = at;
}

__global__ void copy_bytes(char *out, const char *in, int count) {
#pragma unroll 1
    for (int i = thread(); i < count; i += threads()) out[i] = in[i];  // memory_latency
}

__global__ void first_thread_scans(float *out, int turns) {
    __shared__ float values[512];
    for (int k = 0; k < turns; k++) {
        values[threadIdx.x] = k;
        __syncthreads();
        if (!threadIdx.x)
            for (int i = 1; i < 512; i++) values[i] = values[i] * 0.5f + values[i - 1];
        __syncthreads();  // barrier
        out[thread()] = values[threadIdx.x];
    }
}

__global__ void uneven_warps(float *out, int turns) {
    float x = threadIdx.x;
    for (int k = 0; k < turns; k++) {
        for (int j = threadIdx.x / 32 == k % 16 ? 300 : 4; j; j--) x = __expf(-x);
        __syncthreads();  // barrier
    }
    out[thread()] = x;
}

__global__ void bump(float *out) {
    out[thread()] += 1;  // too_short
}

int main(int argc, char **argv) {
    int rounds = argc > 1 ? atoi(argv[1]) : 300;
    float *a, *b;
    int *next, *chain = (int *)malloc(N * sizeof(int));
    for (float **array : {&a, &b}) cudaMalloc(array, N * sizeof(float)), cudaMemset(*array, 0, N * sizeof(float));
    for (long i = 0; i < N; i++) chain[i] = (i * 22695477 + 1) % N;
    cudaMalloc(&next, N * sizeof(int));
    cudaMemcpy(next, chain, N * sizeof(int), cudaMemcpyHostToDevice);
    constexpr int TILE_BYTES = 160 << 10;
    cudaFuncSetAttribute(large_tile, cudaFuncAttributeMaxDynamicSharedMemorySize, TILE_BYTES);
    cudaFuncSetAttribute(copy_beside_tile, cudaFuncAttributeMaxDynamicSharedMemorySize, TILE_BYTES);
    for (int round = 0; round < rounds; round++) {
        fill<<<N / 4 / 256, 256>>>((float4 *)a);
        doubles<<<1056, 256>>>((double *)a, 4000);
        largest<<<2112, 256>>>(a, (float4 *)b, N / 4);
        hashes<<<1056, 256>>>((unsigned *)a, 3000);
        transpose<<<dim3(SIDE / 32, SIDE / 8), dim3(32, 8)>>>(a, b);
        strided_stores<<<1056, 256>>>(a, 1000);
        masses<<<N / 16 / 256, 256>>>(a, (Particle *)b);
        large_tile<<<1320, 64, TILE_BYTES>>>(a, 10000);
        gather<<<N / 8 / 256, 256>>>(a, b, next);
        block_totals<<<1056, 256>>>(a, 2);
        transpose_tiles<<<dim3(SIDE / 32, SIDE / 32), dim3(32, 8)>>>(a, b);
        histogram<<<4096, 256>>>((int *)a, next);
        spills<<<528, 1024>>>(a, 40);
        copy_beside_tile<<<1320, 64, TILE_BYTES>>>(a, b, N / 8);
        own_stack<<<1056, 256>>>((int *)a, 400);
        one_block_sums<<<1, 1024>>>(a, b, N / 16);
        walk_lists<<<264, 256>>>((int *)a, next, 600);
        few_rows<<<24, 512>>>((float4 *)a, (float4 *)b, N / 16);
        first_thread_scans<<<1056, 512>>>(a, 20);
        copy_bytes<<<1056, 256>>>((char *)a, (char *)b, 2 * N);
        uneven_warps<<<1056, 512>>>(a, 32);
        bump<<<4, 256>>>(a);
    }
    cudaError_t status = cudaDeviceSynchronize();
    puts(cudaGetErrorString(status));
    return status;
}
