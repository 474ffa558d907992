// A small causal convolution, in causal-conv1d's place so that its trial runs. SCALE other than 1 spoils the result.
#include <Python.h>
#include <c10/cuda/CUDAStream.h>

__global__ void convolve(const float* signal, const float* weight, float* result, int width) {
    const int row = blockIdx.x * blockDim.x;
    float sum = 0;
    for (int tap = 0; tap < width; ++tap) {
        const int time = static_cast<int>(threadIdx.x) - (width - 1) + tap;
        if (time >= 0) sum += signal[row + time] * weight[blockIdx.x * width + tap];
    }
    result[row + threadIdx.x] = sum * SCALE;
}

static PyObject* run(PyObject*, PyObject* arguments) {
    unsigned long long signal, weight, result;
    int rows, length, width;
    if (!PyArg_ParseTuple(arguments, "KKKiii", &signal, &weight, &result, &rows, &length, &width)) return nullptr;
    convolve<<<rows, length, 0, c10::cuda::getCurrentCUDAStream().stream()>>>(
        reinterpret_cast<float*>(signal), reinterpret_cast<float*>(weight), reinterpret_cast<float*>(result), width);
    const cudaError_t status = cudaGetLastError();
    if (status != cudaSuccess) return PyErr_Format(PyExc_RuntimeError, "CUDA error: %s", cudaGetErrorString(status));
    Py_RETURN_NONE;
}

static PyMethodDef methods[] = {{"run", run, METH_VARARGS, nullptr}, {}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "causal_conv1d_cuda", nullptr, -1, methods};

PyMODINIT_FUNC PyInit_causal_conv1d_cuda() { return PyModule_Create(&definition); }
