/* What the test programs share. They know nothing of tracekit. */
#include <level_zero/ze_api.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(call) ((call) ? (fprintf(stderr, "failed: %s\n", #call), exit(1)) : (void)0)
#define FOREVER UINT64_MAX

static ze_context_handle_t context;
static ze_device_handle_t devices[2];
static const ze_group_count_t groups = {8, 4, 1};

static inline void start(void) {
    ze_driver_handle_t driver;
    CHECK(zeInit(0));
    CHECK(zeDriverGet(&(uint32_t){1}, &driver));
    CHECK(zeDeviceGet(driver, &(uint32_t){2}, devices));
    CHECK(zeContextCreate(driver, &(ze_context_desc_t){ZE_STRUCTURE_TYPE_CONTEXT_DESC}, &context));
}

static inline ze_kernel_handle_t new_kernel(int device, const char *name) {
    ze_module_desc_t source = {ZE_STRUCTURE_TYPE_MODULE_DESC, .inputSize = 1, .pInputModule = (const uint8_t *)""};
    ze_module_handle_t module;
    ze_kernel_handle_t kernel;
    CHECK(zeModuleCreate(context, devices[device], &source, &module, NULL));
    CHECK(zeKernelCreate(module, &(ze_kernel_desc_t){ZE_STRUCTURE_TYPE_KERNEL_DESC, .pKernelName = name}, &kernel));
    CHECK(zeKernelSetGroupSize(kernel, 32, 2, 1));
    return kernel;
}

static inline ze_command_list_handle_t new_immediate_list(int device, ze_command_queue_mode_t mode) {
    ze_command_queue_desc_t desc = {ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC, .mode = mode};
    ze_command_list_handle_t list;
    CHECK(zeCommandListCreateImmediate(context, devices[device], &desc, &list));
    return list;
}

static inline ze_event_handle_t new_event(ze_event_pool_flags_t flags) {
    ze_event_pool_desc_t desc = {ZE_STRUCTURE_TYPE_EVENT_POOL_DESC, .flags = flags, .count = 1};
    ze_event_pool_handle_t pool;
    ze_event_handle_t event;
    CHECK(zeEventPoolCreate(context, &desc, 0, NULL, &pool));
    CHECK(zeEventCreate(pool, &(ze_event_desc_t){ZE_STRUCTURE_TYPE_EVENT_DESC}, &event));
    return event;
}
