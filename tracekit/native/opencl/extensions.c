#define _GNU_SOURCE
#include "opencl/extensions.h"

#include <string.h>

static struct extension *extensions;

void extension_install(struct extension *extension) {
    extension->link = extensions;
    extensions = extension;
}

static void *entry_for(struct extension *extension, const dispatch *next, void *driver) {
    for (int i = 0; i < MAX_PLATFORMS; i++) {
        if (driver == extension->entries[i]) return driver; /* one loader asked another */
        void *known = NULL;
        if (atomic_compare_exchange_strong(&extension->drivers[i], &known, driver) || known == driver) {
            extension->tables[i] = next;
            return extension->entries[i];
        }
    }
    tk_diagnose(TK_WARNING, "too_many_platforms",
                "over four platforms offer one extension function; calls to it on the later ones are not recorded", 1);
    return driver;
}

static void *wrapped(const dispatch *next, const char *name, void *driver) {
    for (struct extension *extension = extensions; driver && name && extension; extension = extension->link)
        if (!strcmp(name, extension->call.text)) return entry_for(extension, next, driver);
    return driver;
}

HOOK(void *, clGetExtensionFunctionAddressForPlatform, (cl_platform_id platform, const char *name), (platform, name)) {
    return wrapped(next, name, next->clGetExtensionFunctionAddressForPlatform(platform, name));
}

HOOK(void *, clGetExtensionFunctionAddress, (const char *name), (name)) {
    return wrapped(next, name, next->clGetExtensionFunctionAddress(name));
}
