// The CUDA workloads of launches.py. `mixed` makes a known amount of each kind of work. `empty N` prints the
// nanoseconds that an empty kernel takes, and `blocks` those of a kernel with a million short blocks.
#include <cuda_runtime.h>
#include <nvtx3/nvToolsExt.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string>

__global__ void empty() {}
__global__ void in_graph(float *data) { data[threadIdx.x] += 1; }
__global__ void negate(float *data) { data[blockIdx.x * blockDim.x + threadIdx.x] *= -1; }

__global__ void shaped(float *data) {
    __shared__ float fixed[256];
    extern __shared__ float sized[];
    volatile float own[64];
    for (int i = 0; i < 64; i++) own[(i + threadIdx.x) % 64] = data[i];
    fixed[threadIdx.x] = sized[threadIdx.x] = own[int(data[threadIdx.x]) & 63];
    __syncthreads();
    data[threadIdx.x] = fixed[31 - threadIdx.x] + sized[31 - threadIdx.x];
}

__global__ void spin(long long cycles) {
    for (long long start = clock64(); clock64() - start < cycles;) {}
}

static void replay_graph(float *data, cudaStream_t stream) {
    cudaGraph_t graph;
    cudaGraphExec_t ready;
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    cudaMemsetAsync(data, 0, 512, stream);
    for (int i = 0; i < 3; i++) in_graph<<<1, 32, 0, stream>>>(data);
    cudaStreamEndCapture(stream, &graph);
    cudaGraphInstantiateWithFlags(&ready, graph, 0);
    for (int i = 0; i < 10; i++) cudaGraphLaunch(ready, stream);
    cudaStreamSynchronize(stream);
}

static void mixed() {
    static float host[1024];
    float *data;
    cudaStream_t streams[2];
    cudaMalloc(&data, 2 * sizeof host);
    for (auto &stream : streams) cudaStreamCreate(&stream);
    nvtxRangePushA("copies");
    cudaMemcpy(data, host, sizeof host, cudaMemcpyHostToDevice);
    cudaMemcpy(data + 1024, data, 2048, cudaMemcpyDeviceToDevice);
    cudaMemcpy(host, data, 1024, cudaMemcpyDeviceToHost);
    cudaMemset(data, 0, 256);
    nvtxRangePop();
    for (int i = 0; i < 20; i++) shaped<<<dim3(4, 3, 2), dim3(32, 2), 512>>>(data);
    for (auto stream : streams) spin<<<1, 1, 0, stream>>>(20000000);
    cudaDeviceSynchronize();
    nvtxMarkA("graphs");
    replay_graph(data, streams[0]);
}

template <typename Launch> static void time_launches(int count, Launch launch) {
    for (int i = 0; i < count / 10; i++) launch();
    cudaDeviceSynchronize();
    auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < count; i++) launch();
    cudaDeviceSynchronize();
    std::chrono::duration<double, std::nano> taken = std::chrono::steady_clock::now() - start;
    printf("result %f\n", taken.count() / count);
}

int main(int count, char **arguments) {
    std::string mode = count > 1 ? arguments[1] : "mixed";
    if (mode == "mixed") mixed();
    if (mode == "empty") time_launches(atoi(arguments[2]), [] { empty<<<1, 1>>>(); });
    if (mode == "blocks") {
        float *data;
        cudaMalloc(&data, sizeof(float) << 28);
        time_launches(500, [=] { negate<<<1 << 20, 256>>>(data); });
    }
    cudaError_t error = cudaDeviceSynchronize();
    if (error) fprintf(stderr, "%s\n", cudaGetErrorString(error));
    return error != cudaSuccess;
}
