// Launches empty kernels for as many seconds as its argument says, and waits after each thousand. Ten times a second it
// prints the host's clock, the launches so far and its processor time, in ns. After a quarter of the time it makes a
// graph, which it then launches with each thousand. With a second argument, it ends by killing itself.
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <ctime>

__global__ void empty() {}
// Long enough to get samples of PCs.
__global__ void busy() {
    for (long start = clock64(); clock64() - start < 20000;) {}
}
__global__ void in_graph() {}

static long now(clockid_t clock) {
    timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

static cudaGraphExec_t make_graph(cudaStream_t stream) {
    cudaGraph_t graph;
    cudaGraphExec_t ready;
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    in_graph<<<1, 1, 0, stream>>>();
    cudaStreamEndCapture(stream, &graph);
    cudaGraphInstantiateWithFlags(&ready, graph, 0);
    return ready;
}

int main(int count, char **arguments) {
    void *memory;
    cudaStream_t stream;
    cudaGraphExec_t graph = nullptr;
    cudaStreamCreate(&stream);
    cudaMalloc(&memory, 1 << 22);
    long start = now(CLOCK_MONOTONIC), length = atof(arguments[1]) * 1e9;
    for (long launches = 0, printed = 0, time; (time = now(CLOCK_MONOTONIC)) < start + length; launches += 1000) {
        if (time - printed > 100000000) {
            printf("%ld %ld %ld\n", printed = time, launches, now(CLOCK_PROCESS_CPUTIME_ID));
            fflush(stdout);
        }
        busy<<<64, 128, 0, stream>>>();
        for (int i = 1; i < 1000; i++) empty<<<1, 1, 0, stream>>>();
        if (!graph && time > start + length / 4) graph = make_graph(stream);
        if (graph) cudaGraphLaunch(graph, stream);
        if (cudaStreamSynchronize(stream)) return 1;
    }
    if (count > 2) raise(SIGKILL);
}
