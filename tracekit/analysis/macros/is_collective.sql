-- Whether a kernel communicates between devices, by the names that NCCL, RCCL, oneCCL, MSCCL, NVSHMEM and the
-- inference engines' own collectives have had.

CREATE MACRO internal.is_collective(name) AS coalesce(regexp_matches(
    name,
    '(?i)(^|[^a-z])([nr]ccl|oneccl|msccl|nvshmem|rocshmem)|ccl::|deep_ep|cross_device_reduce|all_?reduce|all_?gather|reduce_?scatter|all_?to_?all'
), false)
