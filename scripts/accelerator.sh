#!/bin/sh
# Prints the Cargo feature for this machine's GPU, if the toolkit to build for it is here.
has() { command -v "$1" > /dev/null 2>&1; }

if [ "$(uname -sm)" = "Darwin arm64" ]; then
    echo metal
elif has nvcc && has nvidia-smi && nvidia-smi > /dev/null 2>&1; then
    echo cuda
elif has glslc && has vulkaninfo && vulkaninfo --summary 2> /dev/null | grep -q DISCRETE_GPU; then
    echo vulkan
fi
