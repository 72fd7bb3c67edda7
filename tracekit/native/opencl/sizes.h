/* The bytes in a part of a buffer or image. 0 if the arguments are bad, which is for the driver to say. */
#ifndef TRACEKIT_OPENCL_SIZES_H
#define TRACEKIT_OPENCL_SIZES_H

#include "opencl/abi.h"

static inline uint64_t volume(const size_t *region) { return region ? (uint64_t)region[0] * region[1] * region[2] : 0; }

static inline uint64_t image_bytes(const dispatch *next, cl_mem image, const size_t *region) {
    size_t pixel = 0;
    if (image) next->clGetImageInfo(image, CL_IMAGE_ELEMENT_SIZE, sizeof pixel, &pixel, NULL);
    return pixel * volume(region);
}

#endif
