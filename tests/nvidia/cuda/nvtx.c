#include <nvtx3/nvToolsExt.h>
#include <stdio.h>

int main(void) {
    nvtxDomainHandle_t domain = nvtxDomainCreateA("net");
    nvtxEventAttributes_t event = {.version = NVTX_VERSION, .size = sizeof event};
    event.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
    event.message.registered = nvtxDomainRegisterStringA(domain, "send");

    printf("%d ", nvtxRangePushA("outer"));
    printf("%d ", nvtxRangePushW(L"größe €😀"));
    printf("%d ", nvtxDomainRangePushEx(domain, &event));
    printf("%d ", nvtxRangePop());
    printf("%d ", nvtxRangePop());
    printf("%d ", nvtxRangePop());
    nvtxRangeId_t id = nvtxRangeStartA("loose");
    printf("%d", nvtxDomainRangePop(domain));
    nvtxMarkA("mark");
    nvtxRangeEnd(id);
    nvtxRangeEnd(id);
    nvtxRangePushA("open");
}
