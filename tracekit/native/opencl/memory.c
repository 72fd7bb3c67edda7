#include "opencl/memory.h"

#include "opencl/devices.h"
#include "sites/sites.h"
#include "spool/allocations.h"

void note_allocation(const dispatch *next, cl_context context, cl_device_id device, const void *address, size_t size) {
    if (!address || !size) return;
    /* The query fails for a context of several devices. */
    if (!device && next->clGetContextInfo(context, CL_CONTEXT_DEVICES, sizeof device, &device, NULL)) device = NULL;
    struct device *known = device ? device_of(next, device) : NULL;
    tk_allocated(known ? known->id : 0, tk_stack_here(), address, size);
}

static void on_destruction(cl_mem object, void *unused) {
    (void)unused;
    tk_freed(object);
}

/* An object that lies in the host's memory, or within another object, takes none of the device's. */
static cl_mem created(const dispatch *next, cl_context context, cl_ulong flags, cl_mem object) {
    size_t size = 0;
    cl_mem parent = NULL;
    if (!object || flags & (CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR)) return object;
    next->clGetMemObjectInfo(object, CL_MEM_SIZE, sizeof size, &size, NULL);
    next->clGetMemObjectInfo(object, CL_MEM_ASSOCIATED_MEMOBJECT, sizeof parent, &parent, NULL);
    if (!parent && !next->clSetMemObjectDestructorCallback(object, on_destruction, NULL))
        note_allocation(next, context, NULL, object, size);
    return object;
}

HOOK(cl_mem, clCreateBuffer, (cl_context context, cl_ulong flags, size_t size, void *host, cl_int *error),
     (context, flags, size, host, error)) {
    return created(next, context, flags, next->clCreateBuffer(context, flags, size, host, error));
}

HOOK(cl_mem, clCreateBufferWithProperties,
     (cl_context context, const cl_ulong *properties, cl_ulong flags, size_t size, void *host, cl_int *error),
     (context, properties, flags, size, host, error)) {
    cl_mem object = next->clCreateBufferWithProperties(context, properties, flags, size, host, error);
    return created(next, context, flags, object);
}

HOOK(cl_mem, clCreateImage,
     (cl_context context, cl_ulong flags, const cl_image_format *format, const cl_image_desc *shape, void *host,
      cl_int *error),
     (context, flags, format, shape, host, error)) {
    return created(next, context, flags, next->clCreateImage(context, flags, format, shape, host, error));
}

HOOK(cl_mem, clCreateImageWithProperties,
     (cl_context context, const cl_ulong *properties, cl_ulong flags, const cl_image_format *format,
      const cl_image_desc *shape, void *host, cl_int *error),
     (context, properties, flags, format, shape, host, error)) {
    cl_mem object = next->clCreateImageWithProperties(context, properties, flags, format, shape, host, error);
    return created(next, context, flags, object);
}

HOOK(cl_mem, clCreateImage2D,
     (cl_context context, cl_ulong flags, const cl_image_format *format, size_t width, size_t height, size_t row,
      void *host, cl_int *error),
     (context, flags, format, width, height, row, host, error)) {
    cl_mem object = next->clCreateImage2D(context, flags, format, width, height, row, host, error);
    return created(next, context, flags, object);
}

HOOK(cl_mem, clCreateImage3D,
     (cl_context context, cl_ulong flags, const cl_image_format *format, size_t width, size_t height, size_t depth,
      size_t row, size_t slice, void *host, cl_int *error),
     (context, flags, format, width, height, depth, row, slice, host, error)) {
    cl_mem object = next->clCreateImage3D(context, flags, format, width, height, depth, row, slice, host, error);
    return created(next, context, flags, object);
}
