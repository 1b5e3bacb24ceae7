#!/bin/sh
# Prints the Cargo feature for this machine's GPU, if the toolkit to build for it is here.
has() { command -v "$1" > /dev/null 2>&1; }

# llama.cpp's crate links CUDA statically, and looks only here. It would fail after all is compiled.
has_static_cuda() {
    for root in "${CUDA_LIBRARY_PATH:-/usr/local/cuda}" /opt/cuda /usr/local/cuda*; do
        for folder in lib64 targets/x86_64-linux/lib; do
            [ -f "$root/$folder/libcublas_static.a" ] && return 0
        done
    done
    echo "The build leaves CUDA out: it finds no libcublas_static.a. Set CUDA_LIBRARY_PATH to the toolkit's folder." >&2
    return 1
}

if [ "$(uname -sm)" = "Darwin arm64" ]; then
    echo metal
elif has nvcc && has nvidia-smi && nvidia-smi > /dev/null 2>&1 && has_static_cuda; then
    echo cuda
elif has glslc && has vulkaninfo && vulkaninfo --summary 2> /dev/null | grep -q DISCRETE_GPU; then
    echo vulkan
fi
