"""NVIDIA GPUs: launches and counters through CUPTI, and sensors through NVML."""
