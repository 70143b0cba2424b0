/* A PyTorch extension that omits the tensor headers, which take minutes to compile. */
#include <Python.h>

#include <c10/cuda/CUDAStream.h>

__global__ void scale()
{
}

static PyObject *launch(PyObject *, PyObject *)
{
    scale<<<1, 1, 0, c10::cuda::getCurrentCUDAStream()>>>();
    return PyLong_FromLong(cudaGetLastError());
}

static PyMethodDef methods[] = {{"launch", launch, METH_NOARGS, nullptr}, {}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "my_ops", nullptr, -1, methods};

PyMODINIT_FUNC PyInit_my_ops(void)
{
    return PyModule_Create(&definition);
}
