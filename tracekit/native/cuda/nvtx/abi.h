/* The parts of NVTX's interface for tools that we use. A test compares them with NVIDIA's headers. */
#ifndef TRACEKIT_NVTX_ABI_H
#define TRACEKIT_NVTX_ABI_H

#include <stddef.h>
#include <stdint.h>

enum {
    ETID_CALLBACKS = 1,
    CB_MODULE_CORE = 1,
    CB_MODULE_CORE2 = 5,
    MESSAGE_TYPE_ASCII = 1,
    MESSAGE_TYPE_UNICODE = 2,
    MESSAGE_TYPE_REGISTERED = 3,
    CBID_CORE_MarkEx = 1,
    CBID_CORE_MarkA = 2,
    CBID_CORE_MarkW = 3,
    CBID_CORE_RangeStartEx = 4,
    CBID_CORE_RangeStartA = 5,
    CBID_CORE_RangeStartW = 6,
    CBID_CORE_RangeEnd = 7,
    CBID_CORE_RangePushEx = 8,
    CBID_CORE_RangePushA = 9,
    CBID_CORE_RangePushW = 10,
    CBID_CORE_RangePop = 11,
    CBID_CORE2_DomainMarkEx = 1,
    CBID_CORE2_DomainRangeStartEx = 2,
    CBID_CORE2_DomainRangeEnd = 3,
    CBID_CORE2_DomainRangePushEx = 4,
    CBID_CORE2_DomainRangePop = 5,
    CBID_CORE2_DomainRegisterStringA = 10,
    CBID_CORE2_DomainRegisterStringW = 11,
    CBID_CORE2_DomainCreateA = 12,
    CBID_CORE2_DomainCreateW = 13,
};

struct attributes {
    uint16_t version, size;
    uint32_t category;
    int32_t colorType;
    uint32_t color;
    int32_t payloadType, reserved0;
    uint64_t payload;
    int32_t messageType;
    const void *message;
};

typedef void (*hook)(void);

struct callbacks {
    size_t struct_size;
    int (*GetModuleFunctionTable)(uint32_t module, hook ***table, unsigned *size);
};

#endif
