extern "C" __global__ void kernel()
{
}
