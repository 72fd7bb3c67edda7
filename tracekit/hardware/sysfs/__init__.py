"""GPUs and their sensors as the i915, xe and amdgpu drivers show them to any user."""
