/* One of each command. For each it prints what a recording should hold, as JSON: the call, the kind, direction and
 * bytes, and its times after being queued. With an argument it makes bad calls instead, and prints their codes. */
#include "setup.h"

static struct target t;
static cl_command_queue queue;
static cl_event event;
static char host[4096];
static const size_t origin[3], region[3] = {4, 3, 1};

static void expect(const char *call, const char *kind, const char *direction, size_t bytes) {
    cl_ulong times[4] = {0};
    CHECK(clWaitForEvents(1, &event));
    for (int i = 0; i < 4; i++) clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_QUEUED + i, 8, &times[i], NULL);
    printf("[\"%s\", \"%s\", \"%s\", %zu, ", call, kind, direction, bytes);
    if (times[0]) printf("%ld, %ld, ", times[1] - times[0], times[2] - times[0]);
    else printf("null, null, "); /* Intel's runtime does not say when a marker was queued */
    printf("%ld]\n", times[3] - times[2]);
    clReleaseEvent(event);
}

#define DO(kind, direction, bytes, call, ...)          \
    CHECK(call(queue, ##__VA_ARGS__, 0, NULL, &event)); \
    expect(#call, kind, direction, bytes)
#define FIND(name) name##_fn name = clGetExtensionFunctionAddressForPlatform(t.platform, #name)

static cl_mem buffer(void) { return clCreateBuffer(t.context, 0, 1024, NULL, NULL); }

static cl_mem image(void) {
    cl_image_format format = {CL_RGBA, CL_FLOAT};
    cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 8, .image_height = 8};
    return clCreateImage(t.context, 0, &format, &shape, NULL, NULL);
}

static void buffers(void) {
    cl_mem a = buffer(), b = buffer(), both[] = {a, b};
    DO("fill", "", 1024, clEnqueueFillBuffer, a, host, 4, 0, 1024);
    DO("copy", "h2d", 100, clEnqueueWriteBuffer, a, CL_FALSE, 8, 100, host);
    DO("copy", "d2d", 200, clEnqueueCopyBuffer, a, b, 0, 8, 200);
    DO("copy", "d2h", 50, clEnqueueReadBuffer, b, CL_TRUE, 8, 50, host);
    DO("copy", "h2d", 12, clEnqueueWriteBufferRect, a, CL_TRUE, origin, origin, region, 16, 0, 8, 0, host);
    DO("copy", "d2d", 12, clEnqueueCopyBufferRect, a, b, origin, origin, region, 16, 0, 8, 0);
    DO("copy", "d2h", 12, clEnqueueReadBufferRect, a, CL_TRUE, origin, origin, region, 16, 0, 8, 0, host);
    DO("other", "d2h", 2048, clEnqueueMigrateMemObjects, 2, both, CL_MIGRATE_MEM_OBJECT_HOST);

    void *view = clEnqueueMapBuffer(queue, a, CL_TRUE, CL_MAP_READ, 0, 300, 0, NULL, &event, NULL);
    expect("clEnqueueMapBuffer", "copy", "d2h", 300);
    DO("other", "", 0, clEnqueueUnmapMemObject, a, view);
    view = clEnqueueMapBuffer(queue, a, CL_TRUE, CL_MAP_WRITE_INVALIDATE_REGION, 0, 400, 0, NULL, &event, NULL);
    expect("clEnqueueMapBuffer", "other", "", 0);
    DO("copy", "h2d", 400, clEnqueueUnmapMemObject, a, view);
}

static void images(void) {
    cl_mem a = image(), b = image(), flat = buffer();
    size_t row;
    DO("fill", "", 192, clEnqueueFillImage, a, host, origin, region);
    DO("copy", "h2d", 192, clEnqueueWriteImage, a, CL_TRUE, origin, region, 0, 0, host);
    DO("copy", "d2d", 192, clEnqueueCopyImage, a, b, origin, origin, region);
    DO("copy", "d2d", 192, clEnqueueCopyImageToBuffer, b, flat, origin, region, 0);
    DO("copy", "d2d", 192, clEnqueueCopyBufferToImage, flat, a, 0, origin, region);
    DO("copy", "d2h", 192, clEnqueueReadImage, a, CL_TRUE, origin, region, 0, 0, host);
    void *view = clEnqueueMapImage(queue, a, CL_TRUE, CL_MAP_WRITE, origin, region, &row, NULL, 0, NULL, &event, NULL);
    expect("clEnqueueMapImage", "copy", "d2h", 192);
    DO("copy", "h2d", 192, clEnqueueUnmapMemObject, a, view);
}

static void svm(void) {
    char *a = clSVMAlloc(t.context, CL_MEM_READ_WRITE, 512, 0), *b = clSVMAlloc(t.context, CL_MEM_READ_WRITE, 512, 0);
    DO("fill", "", 512, clEnqueueSVMMemFill, a, host, 4, 512);
    DO("copy", "h2d", 10, clEnqueueSVMMemcpy, CL_TRUE, a + 100, host, 10);
    DO("copy", "d2d", 20, clEnqueueSVMMemcpy, CL_TRUE, b, a + 100, 20);
    DO("copy", "d2h", 1, clEnqueueSVMMemcpy, CL_TRUE, host, a + 511, 1);
    DO("copy", "d2h", 64, clEnqueueSVMMap, CL_TRUE, CL_MAP_WRITE, a, 64);
    DO("copy", "h2d", 64, clEnqueueSVMUnmap, a);
    DO("other", "h2d", 512, clEnqueueSVMMigrateMem, 1, (const void **)&a, NULL, 0);
    DO("other", "", 0, clEnqueueSVMFree, 1, (void **)&a, NULL, NULL);
    clSVMFree(t.context, b);
}

static void usm(void) {
    FIND(clDeviceMemAllocINTEL);
    FIND(clHostMemAllocINTEL);
    FIND(clSharedMemAllocINTEL);
    FIND(clMemBlockingFreeINTEL);
    FIND(clEnqueueMemcpyINTEL);
    FIND(clEnqueueMemFillINTEL);
    FIND(clEnqueueMemsetINTEL);
    FIND(clEnqueueMigrateMemINTEL);
    if (!clDeviceMemAllocINTEL) return;
    char *device = clDeviceMemAllocINTEL(t.context, t.device, NULL, 512, 0, NULL);
    char *shared = clSharedMemAllocINTEL(t.context, t.device, NULL, 512, 0, NULL);
    char *pinned = clHostMemAllocINTEL(t.context, NULL, 512, 0, NULL);
    DO("fill", "", 512, clEnqueueMemFillINTEL, device, host, 4, 512);
    DO("fill", "", 256, clEnqueueMemsetINTEL, pinned, 1, 256);
    DO("copy", "h2d", 10, clEnqueueMemcpyINTEL, CL_TRUE, device + 8, pinned, 10);
    DO("copy", "d2d", 20, clEnqueueMemcpyINTEL, CL_FALSE, shared, device, 20);
    DO("copy", "d2h", 30, clEnqueueMemcpyINTEL, CL_TRUE, host, device, 30);
    DO("copy", "h2h", 40, clEnqueueMemcpyINTEL, CL_TRUE, host, pinned, 40);
    DO("other", "d2h", 512, clEnqueueMigrateMemINTEL, shared, 512, CL_MIGRATE_MEM_OBJECT_HOST);
    CHECK(clMemBlockingFreeINTEL(t.context, device));
}

static void command_buffer(void) {
    char extensions[8192] = "";
    clGetDeviceInfo(t.device, CL_DEVICE_EXTENSIONS, sizeof extensions, extensions, NULL);
    if (!strstr(extensions, "cl_khr_command_buffer")) return;
    FIND(clCreateCommandBufferKHR);
    FIND(clFinalizeCommandBufferKHR);
    FIND(clEnqueueCommandBufferKHR);
    FIND(clCommandNDRangeKernelKHR);
    cl_command_buffer_khr list = clCreateCommandBufferKHR(1, &queue, NULL, NULL);
    cl_kernel empty = clCreateKernel(t.program, "empty", NULL);
    CHECK(clCommandNDRangeKernelKHR(list, NULL, NULL, empty, 1, NULL, region, NULL, 0, NULL, NULL, NULL));
    CHECK(clFinalizeCommandBufferKHR(list));
    CHECK(clEnqueueCommandBufferKHR(0, NULL, list, 0, NULL, &event));
    expect("clEnqueueCommandBufferKHR", "other", "", 0);
}

static void nothing(void *arguments) { (void)arguments; }

static void kernels(void) {
    cl_kernel shares = clCreateKernel(t.program, "shares", NULL);
    cl_mem out = buffer();
    CHECK(clSetKernelArg(shares, 0, sizeof out, &out));
    for (size_t local = 1024; local <= 2048; local *= 2) {
        CHECK(clSetKernelArg(shares, 1, local, NULL));
        DO("kernel", "", 0, clEnqueueNDRangeKernel, shares, 1, NULL, region, region);
    }
    clReleaseKernel(shares);
    DO("kernel", "", 0, clEnqueueTask, clCreateKernel(t.program, "_ZTSN3app5ScaleIfEE", NULL));
    DO("kernel", "", 0, clEnqueueNativeKernel, nothing, host, 8, 0, NULL, NULL);
    DO("other", "", 0, clEnqueueMarkerWithWaitList);
    DO("other", "", 0, clEnqueueBarrierWithWaitList);
    CHECK(clEnqueueMarker(queue, &event));
    expect("clEnqueueMarker", "other", "", 0);
}

static void bad_calls(void) {
    cl_command_queue plain = clCreateCommandQueueWithProperties(t.context, t.device, NULL, NULL);
    cl_mem a = buffer();
    cl_kernel empty = clCreateKernel(t.program, "empty", NULL);
    cl_ulong value = 0;
    size_t length = 0;
    cl_int error = 0;
    printf("%d\n", clEnqueueMarker(plain, NULL));
    printf("%d\n", clEnqueueReadBuffer(plain, a, CL_TRUE, 0, 4096, host, 0, NULL, NULL));
    printf("%d\n", clEnqueueReadBuffer(NULL, a, CL_TRUE, 0, 4, host, 0, NULL, NULL));
    printf("%d\n", clEnqueueReadImage(plain, NULL, CL_TRUE, origin, region, 0, 0, host, 0, NULL, NULL));
    printf("%d\n", clEnqueueNDRangeKernel(plain, empty, 9, NULL, region, NULL, 0, NULL, NULL));
    printf("%d\n", clEnqueueUnmapMemObject(plain, a, host, 0, NULL, NULL));
    printf("%d\n", clWaitForEvents(0, NULL));
    printf("%p ", clEnqueueMapBuffer(plain, a, CL_TRUE, CL_MAP_READ, 0, 4096, 0, NULL, NULL, &error));
    printf("%d\n", error);
    printf("%p\n", clGetExtensionFunctionAddressForPlatform(t.platform, "clEnqueueWaitSemaphoresNone"));
    CHECK(clEnqueueWriteBuffer(plain, a, CL_TRUE, 0, 4, host, 0, NULL, &event));
    printf("%d\n", clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, 8, &value, NULL));
    CHECK(clGetCommandQueueInfo(plain, CL_QUEUE_PROPERTIES, 8, &value, NULL));
    CHECK(clGetCommandQueueInfo(plain, CL_QUEUE_PROPERTIES_ARRAY, 0, NULL, &length));
    printf("%lu %zu\n", value, length);
}

int main(int argc, char **argv) {
    (void)argv;
    t = first_target();
    queue = clCreateCommandQueue(t.context, t.device, CL_QUEUE_PROFILING_ENABLE, NULL);
    if (argc > 1) {
        bad_calls();
        return 0;
    }
    buffers();
    images();
    svm();
    usm();
    kernels();
    command_buffer();
    CHECK(clFlush(queue));
    CHECK(clFinish(queue));
}
