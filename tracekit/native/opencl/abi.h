/* The part of OpenCL's ABI that the layer uses, so that building it needs no OpenCL headers.
 * tests/recorder/test_abi.py checks every line against Khronos's. */
#ifndef TRACEKIT_OPENCL_ABI_H
#define TRACEKIT_OPENCL_ABI_H

#include <stddef.h>
#include <stdint.h>

typedef int32_t cl_int;
typedef uint32_t cl_uint;
typedef uint64_t cl_ulong;
typedef cl_uint cl_bool;
typedef struct _cl_platform_id *cl_platform_id;
typedef struct _cl_device_id *cl_device_id;
typedef struct _cl_context *cl_context;
typedef struct _cl_command_queue *cl_command_queue;
typedef struct _cl_mem *cl_mem;
typedef struct _cl_kernel *cl_kernel;
typedef struct _cl_event *cl_event;
typedef struct _cl_program *cl_program;
typedef struct _cl_command_buffer_khr *cl_command_buffer_khr;
typedef struct _cl_semaphore_khr *cl_semaphore_khr;
typedef struct _cl_image_format cl_image_format;
typedef struct _cl_image_desc cl_image_desc;

typedef void (*build_callback)(cl_program, void *);
typedef void (*context_callback)(const char *, const void *, size_t, void *);
typedef void (*free_callback)(cl_command_queue, cl_uint, void **, void *);
typedef void (*memory_callback)(cl_mem, void *);
typedef void (*native_kernel)(void *);

#define CL_SUCCESS 0
#define CL_OUT_OF_RESOURCES -5
#define CL_PROFILING_INFO_NOT_AVAILABLE -7
#define CL_INVALID_VALUE -30

#define CL_LAYER_API_VERSION 0x4240
#define CL_LAYER_NAME 0x4241
#define CL_LAYER_API_VERSION_100 100

#define CL_PLATFORM_VERSION 0x0901
#define CL_PLATFORM_NAME 0x0902

#define CL_DEVICE_TYPE 0x1000
#define CL_DEVICE_VENDOR_ID 0x1001
#define CL_DEVICE_MAX_COMPUTE_UNITS 0x1002
#define CL_DEVICE_ADDRESS_BITS 0x100D
#define CL_DEVICE_IMAGE_SUPPORT 0x1016
#define CL_DEVICE_GLOBAL_MEM_SIZE 0x101F
#define CL_DEVICE_NAME 0x102B
#define CL_DEVICE_VENDOR 0x102C
#define CL_DRIVER_VERSION 0x102D
#define CL_DEVICE_VERSION 0x102F
#define CL_DEVICE_EXTENSIONS 0x1030
#define CL_DEVICE_PLATFORM 0x1031
#define CL_DEVICE_PARENT_DEVICE 0x1042
#define CL_DEVICE_IL_VERSION 0x105B
#define CL_DEVICE_UUID_KHR 0x106A
#define CL_DEVICE_OPENCL_C_FEATURES 0x106F
#define CL_DEVICE_PCI_BUS_INFO_KHR 0x410F
#define CL_DEVICE_TYPE_CPU 2
#define CL_DEVICE_TYPE_GPU 4
#define CL_DEVICE_TYPE_ACCELERATOR 8
#define CL_DEVICE_TYPE_ALL 0xFFFFFFFF

#define CL_QUEUE_DEVICE 0x1091
#define CL_QUEUE_PROPERTIES 0x1093
#define CL_QUEUE_PROPERTIES_ARRAY 0x1098
#define CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE 1
#define CL_QUEUE_PROFILING_ENABLE 2
#define CL_QUEUE_ON_DEVICE 4

#define CL_CONTEXT_DEVICES 0x1081

#define CL_MEM_USE_HOST_PTR 8
#define CL_MEM_ALLOC_HOST_PTR 16
#define CL_MEM_COPY_HOST_PTR 32
#define CL_MEM_SIZE 0x1102
#define CL_MEM_ASSOCIATED_MEMOBJECT 0x1107
#define CL_IMAGE_ELEMENT_SIZE 0x1111
#define CL_MAP_WRITE 2
#define CL_MAP_WRITE_INVALIDATE_REGION 4
#define CL_MIGRATE_MEM_OBJECT_HOST 1
#define CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED 2

#define CL_PROGRAM_REFERENCE_COUNT 0x1160
#define CL_PROGRAM_CONTEXT 0x1161
#define CL_PROGRAM_NUM_DEVICES 0x1162
#define CL_PROGRAM_DEVICES 0x1163
#define CL_PROGRAM_SOURCE 0x1164
#define CL_PROGRAM_BINARY_SIZES 0x1165
#define CL_PROGRAM_BINARIES 0x1166

#define CL_KERNEL_FUNCTION_NAME 0x1190
#define CL_KERNEL_NUM_ARGS 0x1191
#define CL_KERNEL_REFERENCE_COUNT 0x1192
#define CL_KERNEL_CONTEXT 0x1193
#define CL_KERNEL_PROGRAM 0x1194
#define CL_KERNEL_LOCAL_MEM_SIZE 0x11B2
#define CL_KERNEL_PRIVATE_MEM_SIZE 0x11B4
#define CL_KERNEL_SPILL_MEM_SIZE_INTEL 0x4109

#define CL_EVENT_COMMAND_QUEUE 0x11D0
#define CL_EVENT_COMMAND_EXECUTION_STATUS 0x11D3
#define CL_COMPLETE 0

#define CL_PROFILING_COMMAND_QUEUED 0x1280
#define CL_PROFILING_COMMAND_SUBMIT 0x1281
#define CL_PROFILING_COMMAND_START 0x1282
#define CL_PROFILING_COMMAND_END 0x1283

/* How the parameters of every query, and of every command, end. */
#define QUERY cl_uint what, size_t size, void *value, size_t *size_out
#define EVENTS cl_uint waits, const cl_event *wait_list, cl_event *event
/* The devices that a program is built for, and how. */
#define TARGETS cl_uint count, const cl_device_id *devices, const char *options
/* The two origins, the region and the four pitches of a rectangular copy. */
#define RECTANGLE                                                                                      \
    const size_t *origin, const size_t *other_origin, const size_t *region, size_t row, size_t slice, \
        size_t other_row, size_t other_slice

/* Each function's place in the dispatch table, its result, name and parameters. */
#define OPENCL_FUNCTIONS(X)                                                                                          \
    X(1, cl_int, clGetPlatformInfo, cl_platform_id, QUERY)                                                           \
    X(2, cl_int, clGetDeviceIDs, cl_platform_id, cl_ulong, cl_uint, cl_device_id *, cl_uint *)                       \
    X(3, cl_int, clGetDeviceInfo, cl_device_id, QUERY)                                                               \
    X(5, cl_context, clCreateContextFromType, const intptr_t *, cl_ulong, context_callback, void *, cl_int *)        \
    X(7, cl_int, clReleaseContext, cl_context)                                                                       \
    X(8, cl_int, clGetContextInfo, cl_context, QUERY)                                                                \
    X(9, cl_command_queue, clCreateCommandQueue, cl_context, cl_device_id, cl_ulong, cl_int *)                       \
    X(11, cl_int, clReleaseCommandQueue, cl_command_queue)                                                           \
    X(12, cl_int, clGetCommandQueueInfo, cl_command_queue, QUERY)                                                    \
    X(13, cl_int, clSetCommandQueueProperty, cl_command_queue, cl_ulong, cl_bool, cl_ulong *)                        \
    X(14, cl_mem, clCreateBuffer, cl_context, cl_ulong, size_t, void *, cl_int *)                                    \
    X(15, cl_mem, clCreateImage2D, cl_context, cl_ulong, const cl_image_format *, size_t, size_t, size_t, void *,    \
      cl_int *)                                                                                                      \
    X(16, cl_mem, clCreateImage3D, cl_context, cl_ulong, const cl_image_format *, size_t, size_t, size_t, size_t,    \
      size_t, void *, cl_int *)                                                                                      \
    X(18, cl_int, clReleaseMemObject, cl_mem)                                                                        \
    X(20, cl_int, clGetMemObjectInfo, cl_mem, QUERY)                                                                 \
    X(21, cl_int, clGetImageInfo, cl_mem, QUERY)                                                                     \
    X(26, cl_program, clCreateProgramWithSource, cl_context, cl_uint, const char **, const size_t *, cl_int *)       \
    X(27, cl_program, clCreateProgramWithBinary, cl_context, cl_uint, const cl_device_id *, const size_t *,          \
      const unsigned char **, cl_int *, cl_int *)                                                                    \
    X(29, cl_int, clReleaseProgram, cl_program)                                                                      \
    X(30, cl_int, clBuildProgram, cl_program, cl_uint, const cl_device_id *, const char *, build_callback, void *)   \
    X(32, cl_int, clGetProgramInfo, cl_program, QUERY)                                                               \
    X(34, cl_kernel, clCreateKernel, cl_program, const char *, cl_int *)                                             \
    X(35, cl_int, clCreateKernelsInProgram, cl_program, cl_uint, cl_kernel *, cl_uint *)                             \
    X(37, cl_int, clReleaseKernel, cl_kernel)                                                                        \
    X(38, cl_int, clSetKernelArg, cl_kernel, cl_uint, size_t, const void *)                                          \
    X(39, cl_int, clGetKernelInfo, cl_kernel, QUERY)                                                                 \
    X(40, cl_int, clGetKernelWorkGroupInfo, cl_kernel, cl_device_id, QUERY)                                          \
    X(41, cl_int, clWaitForEvents, cl_uint, const cl_event *)                                                        \
    X(42, cl_int, clGetEventInfo, cl_event, QUERY)                                                                   \
    X(43, cl_int, clRetainEvent, cl_event)                                                                           \
    X(44, cl_int, clReleaseEvent, cl_event)                                                                          \
    X(45, cl_int, clGetEventProfilingInfo, cl_event, QUERY)                                                          \
    X(46, cl_int, clFlush, cl_command_queue)                                                                         \
    X(47, cl_int, clFinish, cl_command_queue)                                                                        \
    X(48, cl_int, clEnqueueReadBuffer, cl_command_queue, cl_mem, cl_bool, size_t, size_t, void *, EVENTS)            \
    X(49, cl_int, clEnqueueWriteBuffer, cl_command_queue, cl_mem, cl_bool, size_t, size_t, const void *, EVENTS)     \
    X(50, cl_int, clEnqueueCopyBuffer, cl_command_queue, cl_mem, cl_mem, size_t, size_t, size_t, EVENTS)             \
    X(51, cl_int, clEnqueueReadImage, cl_command_queue, cl_mem, cl_bool, const size_t *, const size_t *, size_t,     \
      size_t, void *, EVENTS)                                                                                        \
    X(52, cl_int, clEnqueueWriteImage, cl_command_queue, cl_mem, cl_bool, const size_t *, const size_t *, size_t,    \
      size_t, const void *, EVENTS)                                                                                  \
    X(53, cl_int, clEnqueueCopyImage, cl_command_queue, cl_mem, cl_mem, const size_t *, const size_t *,              \
      const size_t *, EVENTS)                                                                                        \
    X(54, cl_int, clEnqueueCopyImageToBuffer, cl_command_queue, cl_mem, cl_mem, const size_t *, const size_t *,      \
      size_t, EVENTS)                                                                                                \
    X(55, cl_int, clEnqueueCopyBufferToImage, cl_command_queue, cl_mem, cl_mem, size_t, const size_t *,              \
      const size_t *, EVENTS)                                                                                        \
    X(56, void *, clEnqueueMapBuffer, cl_command_queue, cl_mem, cl_bool, cl_ulong, size_t, size_t, EVENTS, cl_int *) \
    X(57, void *, clEnqueueMapImage, cl_command_queue, cl_mem, cl_bool, cl_ulong, const size_t *, const size_t *,    \
      size_t *, size_t *, EVENTS, cl_int *)                                                                          \
    X(58, cl_int, clEnqueueUnmapMemObject, cl_command_queue, cl_mem, void *, EVENTS)                                 \
    X(59, cl_int, clEnqueueNDRangeKernel, cl_command_queue, cl_kernel, cl_uint, const size_t *, const size_t *,      \
      const size_t *, EVENTS)                                                                                        \
    X(60, cl_int, clEnqueueTask, cl_command_queue, cl_kernel, EVENTS)                                                \
    X(61, cl_int, clEnqueueNativeKernel, cl_command_queue, native_kernel, void *, size_t, cl_uint, const cl_mem *,   \
      const void **, EVENTS)                                                                                         \
    X(62, cl_int, clEnqueueMarker, cl_command_queue, cl_event *)                                                     \
    X(63, cl_int, clEnqueueWaitForEvents, cl_command_queue, cl_uint, const cl_event *)                               \
    X(64, cl_int, clEnqueueBarrier, cl_command_queue)                                                                \
    X(65, void *, clGetExtensionFunctionAddress, const char *)                                                       \
    X(72, cl_int, clEnqueueAcquireGLObjects, cl_command_queue, cl_uint, const cl_mem *, EVENTS)                      \
    X(73, cl_int, clEnqueueReleaseGLObjects, cl_command_queue, cl_uint, const cl_mem *, EVENTS)                      \
    X(83, cl_int, clSetMemObjectDestructorCallback, cl_mem, memory_callback, void *)                                 \
    X(86, cl_int, clEnqueueReadBufferRect, cl_command_queue, cl_mem, cl_bool, RECTANGLE, void *, EVENTS)             \
    X(87, cl_int, clEnqueueWriteBufferRect, cl_command_queue, cl_mem, cl_bool, RECTANGLE, const void *, EVENTS)      \
    X(88, cl_int, clEnqueueCopyBufferRect, cl_command_queue, cl_mem, cl_mem, RECTANGLE, EVENTS)                      \
    X(96, cl_mem, clCreateImage, cl_context, cl_ulong, const cl_image_format *, const cl_image_desc *, void *,       \
      cl_int *)                                                                                                      \
    X(97, cl_program, clCreateProgramWithBuiltInKernels, cl_context, cl_uint, const cl_device_id *, const char *,    \
      cl_int *)                                                                                                      \
    X(98, cl_int, clCompileProgram, cl_program, cl_uint, const cl_device_id *, const char *, cl_uint,                \
      const cl_program *, const char **, build_callback, void *)                                                     \
    X(99, cl_program, clLinkProgram, cl_context, cl_uint, const cl_device_id *, const char *, cl_uint,               \
      const cl_program *, build_callback, void *, cl_int *)                                                          \
    X(102, cl_int, clEnqueueFillBuffer, cl_command_queue, cl_mem, const void *, size_t, size_t, size_t, EVENTS)      \
    X(103, cl_int, clEnqueueFillImage, cl_command_queue, cl_mem, const void *, const size_t *, const size_t *,       \
      EVENTS)                                                                                                        \
    X(104, cl_int, clEnqueueMigrateMemObjects, cl_command_queue, cl_uint, const cl_mem *, cl_ulong, EVENTS)          \
    X(105, cl_int, clEnqueueMarkerWithWaitList, cl_command_queue, EVENTS)                                            \
    X(106, cl_int, clEnqueueBarrierWithWaitList, cl_command_queue, EVENTS)                                           \
    X(107, void *, clGetExtensionFunctionAddressForPlatform, cl_platform_id, const char *)                           \
    X(120, cl_int, clEnqueueAcquireEGLObjectsKHR, cl_command_queue, cl_uint, const cl_mem *, EVENTS)                 \
    X(121, cl_int, clEnqueueReleaseEGLObjectsKHR, cl_command_queue, cl_uint, const cl_mem *, EVENTS)                 \
    X(123, cl_command_queue, clCreateCommandQueueWithProperties, cl_context, cl_device_id, const cl_ulong *,         \
      cl_int *)                                                                                                      \
    X(126, void *, clSVMAlloc, cl_context, cl_ulong, size_t, cl_uint)                                                \
    X(127, void, clSVMFree, cl_context, void *)                                                                      \
    X(128, cl_int, clEnqueueSVMFree, cl_command_queue, cl_uint, void **, free_callback, void *, EVENTS)              \
    X(129, cl_int, clEnqueueSVMMemcpy, cl_command_queue, cl_bool, void *, const void *, size_t, EVENTS)              \
    X(130, cl_int, clEnqueueSVMMemFill, cl_command_queue, void *, const void *, size_t, size_t, EVENTS)              \
    X(131, cl_int, clEnqueueSVMMap, cl_command_queue, cl_bool, cl_ulong, void *, size_t, EVENTS)                     \
    X(132, cl_int, clEnqueueSVMUnmap, cl_command_queue, void *, EVENTS)                                              \
    X(134, cl_int, clSetKernelArgSVMPointer, cl_kernel, cl_uint, const void *)                                       \
    X(135, cl_int, clSetKernelExecInfo, cl_kernel, cl_uint, size_t, const void *)                                    \
    X(137, cl_kernel, clCloneKernel, cl_kernel, cl_int *)                                                            \
    X(138, cl_program, clCreateProgramWithIL, cl_context, const void *, size_t, cl_int *)                            \
    X(139, cl_int, clEnqueueSVMMigrateMem, cl_command_queue, cl_uint, const void **, const size_t *, cl_ulong,       \
      EVENTS)                                                                                                        \
    X(140, cl_int, clGetDeviceAndHostTimer, cl_device_id, cl_ulong *, cl_ulong *)                                    \
    X(145, cl_int, clSetProgramSpecializationConstant, cl_program, cl_uint, size_t, const void *)                    \
    X(146, cl_mem, clCreateBufferWithProperties, cl_context, const cl_ulong *, cl_ulong, size_t, void *, cl_int *)   \
    X(147, cl_mem, clCreateImageWithProperties, cl_context, const cl_ulong *, cl_ulong, const cl_image_format *,     \
      const cl_image_desc *, void *, cl_int *)

enum { DISPATCH_ENTRIES = 149 };

/* A dispatch table, with names for the entries that we use. */
#define DISPATCH_ENTRY(place, result, name, ...) \
    struct {                                     \
        void *before_##name[place];              \
        result (*name)(__VA_ARGS__);             \
    };
typedef union {
    void *entries[DISPATCH_ENTRIES];
    OPENCL_FUNCTIONS(DISPATCH_ENTRY)
} dispatch;

#endif
