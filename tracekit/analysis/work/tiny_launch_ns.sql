-- Below this duration, launching a kernel costs about as much as running it.

CREATE MACRO internal.tiny_launch_ns() AS 20_000
