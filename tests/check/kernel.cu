// The name comes from the command line, so that one source gives objects that can be linked together.
__global__ void NAME(float *values)
{
    values[threadIdx.x] *= 2;
}

#ifdef PROGRAM
int main()
{
    NAME<<<1, 1>>>(nullptr);
    return cudaGetLastError() != cudaSuccess;
}
#endif
