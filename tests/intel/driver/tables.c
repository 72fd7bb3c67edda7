/* The loader wants every getter. These leave their tables empty, unless another file defines them. */
#define EMPTY(table) \
    __attribute__((weak)) int table##ProcAddrTable(int version, void *entries) { return 0; }

EMPTY(zeGetGlobal) EMPTY(zeGetDriver) EMPTY(zeGetDevice) EMPTY(zeGetDeviceExp) EMPTY(zeGetContext)
EMPTY(zeGetCommandQueue) EMPTY(zeGetCommandList) EMPTY(zeGetImage) EMPTY(zeGetImageExp) EMPTY(zeGetFence)
EMPTY(zeGetEventPool) EMPTY(zeGetEvent) EMPTY(zeGetEventExp) EMPTY(zeGetModule) EMPTY(zeGetModuleBuildLog)
EMPTY(zeGetKernel) EMPTY(zeGetKernelExp) EMPTY(zeGetSampler) EMPTY(zeGetPhysicalMem) EMPTY(zeGetMem)
EMPTY(zeGetVirtualMem) EMPTY(zeGetFabricVertexExp) EMPTY(zeGetFabricEdgeExp) EMPTY(zesGetDriver) EMPTY(zesGetDevice)
EMPTY(zesGetScheduler) EMPTY(zesGetPerformanceFactor) EMPTY(zesGetPower) EMPTY(zesGetFrequency) EMPTY(zesGetEngine)
EMPTY(zesGetStandby) EMPTY(zesGetFirmware) EMPTY(zesGetMemory) EMPTY(zesGetFabricPort) EMPTY(zesGetTemperature)
EMPTY(zesGetPsu) EMPTY(zesGetFan) EMPTY(zesGetLed) EMPTY(zesGetRas) EMPTY(zesGetDiagnostics) EMPTY(zetGetDevice)
EMPTY(zetGetContext) EMPTY(zetGetCommandList) EMPTY(zetGetModule) EMPTY(zetGetKernel) EMPTY(zetGetMetricGroup)
EMPTY(zetGetMetricGroupExp) EMPTY(zetGetMetric) EMPTY(zetGetMetricStreamer) EMPTY(zetGetMetricQueryPool)
EMPTY(zetGetMetricQuery) EMPTY(zetGetTracerExp) EMPTY(zetGetDebug)
