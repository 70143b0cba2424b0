/* The part of a library that was built for the GPU. */
__global__ void rest()
{
}
