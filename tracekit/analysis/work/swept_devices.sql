-- What each `sweep` found of a device in a run. The span leaves out what lies between periods. The other times are those
-- in which any selected work ran, or any of one class. `kernel_ns` is for compute and communication together, `tiny_ns`
-- for compute kernels under `tiny_launch_ns`, and `exposed_transfer_ns` for transfers beside which no compute kernel ran,
-- selected or not. A transfer that is cut adds its `moved_bytes` in proportion.

CREATE TABLE internal.swept_devices (
    sweep VARCHAR, run INTEGER, device INTEGER, span_ns BIGINT, busy_ns BIGINT, compute_ns BIGINT, communication_ns BIGINT,
    kernel_ns BIGINT, tiny_ns BIGINT, tiny_launches BIGINT, transfer_ns BIGINT, exposed_transfer_ns BIGINT, transfers BIGINT,
    moved_bytes DOUBLE
)
