# Sets LOCKSTEP_CUDA_BUILT, and says which build this is.
set(LOCKSTEP_CUDA_BUILT false)
if(NOT LOCKSTEP_CUDA)
  message(NOTICE "Lockstep: CPU-only build, as LOCKSTEP_CUDA is off")
  return()
endif()

include(CheckLanguage)
check_language(CUDA)
if(NOT CMAKE_CUDA_COMPILER)
  unset(CMAKE_CUDA_COMPILER CACHE)  # Look again next time.
  message(NOTICE "Lockstep: CPU-only build, as nvcc was not found")
  return()
endif()

find_package(CUDAToolkit 12.2 QUIET)
find_path(NCCL_INCLUDE_DIR nccl.h HINTS ${CUDAToolkit_INCLUDE_DIRS} ENV NCCL_ROOT PATH_SUFFIXES include)
find_library(NCCL_LIBRARY nccl HINTS ${CUDAToolkit_LIBRARY_DIR} ENV NCCL_ROOT PATH_SUFFIXES lib)
if(NOT CUDAToolkit_FOUND OR NOT NCCL_INCLUDE_DIR OR NOT NCCL_LIBRARY)
  message(NOTICE "Lockstep: CPU-only build, as nvcc is older than 12.2 or NCCL was not found")
  return()
endif()

# Code for sm_80 also runs on sm_86 and sm_89. The fused kernel needs sm_90a, which this version of
# CMake cannot name, so kernels/ passes the architectures itself.
set(LOCKSTEP_GPU_ARCHITECTURES "80;90a" CACHE STRING "GPU architectures to compile for")
set(CMAKE_CUDA_ARCHITECTURES OFF)
enable_language(CUDA)
set(CMAKE_CUDA_STANDARD 20)
# CMake before 3.25.2, as in Debian 12, does not know nvcc's flag for it.
set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
set(LOCKSTEP_CUDA_BUILT true)
message(NOTICE "Lockstep: CUDA build, for architectures ${LOCKSTEP_GPU_ARCHITECTURES}")
