"""pyopencl programs that tracekit runs in a process of their own."""
