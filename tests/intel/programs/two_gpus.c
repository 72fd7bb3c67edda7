/* two_gpus ROUNDS DEVICE:KERNEL...   Each round launches every kernel on its GPU, and waits for both GPUs. */
#include "common.h"

int main(int count, char **words) {
    start();
    ze_command_list_handle_t lists[2];
    ze_event_handle_t done[2];
    ze_kernel_handle_t kernels[count];
    for (int device = 0; device < 2; device++) {
        lists[device] = new_immediate_list(device, ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS);
        done[device] = new_event(ZE_EVENT_POOL_FLAG_HOST_VISIBLE);
    }
    for (int i = 2; i < count; i++) kernels[i] = new_kernel(atoi(words[i]), words[i] + 2);
    for (int round = atoi(words[1]); round > 0; round--) {
        for (int i = 2; i < count; i++)
            CHECK(zeCommandListAppendLaunchKernel(lists[atoi(words[i])], kernels[i], &groups, NULL, 0, NULL));
        for (int device = 0; device < 2; device++) {
            CHECK(zeCommandListAppendBarrier(lists[device], done[device], 0, NULL));
            CHECK(zeEventHostSynchronize(done[device], FOREVER));
            CHECK(zeEventHostReset(done[device]));
        }
    }
    puts("done");
}
