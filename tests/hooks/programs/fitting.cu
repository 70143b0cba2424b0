// Linked into a program, so that only some of its kernels lack an image.
__global__ void fitting(int *out)
{
    *out = 4;
}
