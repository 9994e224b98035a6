"""The launches that a profiler recorded on an NPU, each tiled from its shapes."""
