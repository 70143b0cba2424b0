// An extension that does not check its launch, and so leaves the error for PyTorch to find.
__global__ void scale_rows()
{
}

extern "C" void launch()
{
    scale_rows<<<1, 1>>>();
}
