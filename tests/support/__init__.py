"""What the pytest files and the benchmarks share: where things are, building CUDA code, and running it."""
