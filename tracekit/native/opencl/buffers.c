/* Copies, fills and migrations of buffers and images. */
#define _GNU_SOURCE
#include "opencl/commands.h"
#include "opencl/sizes.h"

COMMAND(clEnqueueReadBuffer, (cl_mem buffer, cl_bool blocking, size_t offset, size_t size, void *host),
        (buffer, blocking, offset, size, host), copy(TK_D2H, size, blocking))

COMMAND(clEnqueueWriteBuffer, (cl_mem buffer, cl_bool blocking, size_t offset, size_t size, const void *host),
        (buffer, blocking, offset, size, host), copy(TK_H2D, size, blocking))

COMMAND(clEnqueueCopyBuffer, (cl_mem from, cl_mem to, size_t from_offset, size_t to_offset, size_t size),
        (from, to, from_offset, to_offset, size), copy(TK_D2D, size, false))

COMMAND(clEnqueueReadBufferRect, (cl_mem buffer, cl_bool blocking, RECTANGLE, void *host),
        (buffer, blocking, PASS_RECTANGLE, host), copy(TK_D2H, volume(region), blocking))

COMMAND(clEnqueueWriteBufferRect, (cl_mem buffer, cl_bool blocking, RECTANGLE, const void *host),
        (buffer, blocking, PASS_RECTANGLE, host), copy(TK_H2D, volume(region), blocking))

COMMAND(clEnqueueCopyBufferRect, (cl_mem from, cl_mem to, RECTANGLE), (from, to, PASS_RECTANGLE),
        copy(TK_D2D, volume(region), false))

COMMAND(clEnqueueFillBuffer, (cl_mem buffer, const void *pattern, size_t pattern_size, size_t offset, size_t size),
        (buffer, pattern, pattern_size, offset, size), fill(size))

COMMAND(clEnqueueReadImage,
        (cl_mem image, cl_bool blocking, const size_t *origin, const size_t *region, size_t row, size_t slice,
         void *host),
        (image, blocking, origin, region, row, slice, host), copy(TK_D2H, image_bytes(next, image, region), blocking))

COMMAND(clEnqueueWriteImage,
        (cl_mem image, cl_bool blocking, const size_t *origin, const size_t *region, size_t row, size_t slice,
         const void *host),
        (image, blocking, origin, region, row, slice, host), copy(TK_H2D, image_bytes(next, image, region), blocking))

COMMAND(clEnqueueCopyImage,
        (cl_mem from, cl_mem to, const size_t *from_origin, const size_t *to_origin, const size_t *region),
        (from, to, from_origin, to_origin, region), copy(TK_D2D, image_bytes(next, from, region), false))

COMMAND(clEnqueueCopyImageToBuffer,
        (cl_mem image, cl_mem buffer, const size_t *origin, const size_t *region, size_t offset),
        (image, buffer, origin, region, offset), copy(TK_D2D, image_bytes(next, image, region), false))

COMMAND(clEnqueueCopyBufferToImage,
        (cl_mem buffer, cl_mem image, size_t offset, const size_t *origin, const size_t *region),
        (buffer, image, offset, origin, region), copy(TK_D2D, image_bytes(next, image, region), false))

COMMAND(clEnqueueFillImage, (cl_mem image, const void *colour, const size_t *origin, const size_t *region),
        (image, colour, origin, region), fill(image_bytes(next, image, region)))

static uint64_t total_bytes(const dispatch *next, cl_uint count, const cl_mem *objects) {
    uint64_t total = 0;
    for (cl_uint i = 0; objects && i < count; i++) {
        size_t size;
        if (!objects[i] || next->clGetMemObjectInfo(objects[i], CL_MEM_SIZE, sizeof size, &size, NULL)) return 0;
        total += size;
    }
    return total;
}

COMMAND(clEnqueueMigrateMemObjects, (cl_uint count, const cl_mem *objects, cl_ulong flags), (count, objects, flags),
        migration(flags, total_bytes(next, count, objects)))

EXTENSION_COMMAND(clEnqueueMigrateMemObjectEXT, (cl_uint count, const cl_mem *objects, cl_ulong flags),
                  (count, objects, flags), migration(flags, total_bytes(next, count, objects)))
