"""Perfetto protobuf, Chrome JSON, recordings, and tables for machines and people."""
