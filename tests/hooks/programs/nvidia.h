/* With this defined, the headers declare each version of a function under its exported name. */
#define __CUDA_API_VERSION_INTERNAL
#include <cuda.h>
#include <cuda_runtime_api.h>
