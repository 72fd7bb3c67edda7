/* An iterative solver in OpenCL: each step smooths a grid four times, updates it, and reads back a residual.
 * The arguments are the steps, the rounds of arithmetic in `update`, and the host's pause after each step in µs. */
#include "setup.h"

enum { SIDE = 512, CELLS = SIDE * SIDE };

static const char *SOURCE =
    "kernel void smooth(global const float *a, global float *b, int side) {"
    "  int i = get_global_id(0), last = side * side - 1;"
    "  b[i] = (a[max(i - 1, 0)] + a[min(i + 1, last)] + a[max(i - side, 0)] + a[min(i + side, last)]) / 4; }"
    "kernel void update(global const float *a, global float *b, int rounds) {"
    "  float x = a[get_global_id(0)];"
    "  for (int i = 0; i < rounds; i++) x = x * 0.5f + 1;"
    "  b[get_global_id(0)] = x; }"
    "kernel void residual(global const float *a, global float *b, int side) {"
    "  float sum = 0;"
    "  for (int i = 0; i < side; i++) sum += a[get_global_id(0) * side + i];"
    "  b[get_global_id(0)] = sum; }";

static void launch(cl_command_queue queue, cl_kernel kernel, size_t size, cl_mem from, cl_mem to, int number) {
    clSetKernelArg(kernel, 0, sizeof from, &from);
    clSetKernelArg(kernel, 1, sizeof to, &to);
    clSetKernelArg(kernel, 2, sizeof number, &number);
    if (clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &size, NULL, 0, NULL, NULL)) exit(1);
}

int main(int argc, char **argv) {
    static float cells[CELLS];
    if (argc != 4) return 1;
    cl_program program = build(SOURCE);
    cl_command_queue queue = new_queue();
    cl_kernel smooth = clCreateKernel(program, "smooth", NULL), update = clCreateKernel(program, "update", NULL);
    cl_kernel residual = clCreateKernel(program, "residual", NULL);
    cl_mem grids[2], sums = clCreateBuffer(context, 0, SIDE * sizeof(float), NULL, NULL);
    for (int i = 0; i < 2; i++) grids[i] = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof cells, cells, NULL);

    for (int step = 0; step < atoi(argv[1]); step++) {
        for (int i = 0; i < 4; i++) launch(queue, smooth, CELLS, grids[i % 2], grids[1 - i % 2], SIDE);
        launch(queue, update, CELLS, grids[0], grids[0], atoi(argv[2]));
        launch(queue, residual, SIDE, grids[0], sums, SIDE);
        if (clEnqueueReadBuffer(queue, sums, CL_TRUE, 0, SIDE * sizeof(float), cells, 0, NULL, NULL)) return 1;
        if (atoi(argv[3])) usleep(atoi(argv[3]));
    }
}
