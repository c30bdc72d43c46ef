# Sets LOCKSTEP_CUDA_BUILT, and says which build this is.
set(LOCKSTEP_CUDA_BUILT false)
if(NOT LOCKSTEP_CUDA)
  message(NOTICE "Lockstep: CPU-only build, as LOCKSTEP_CUDA is off")
  return()
endif()

if(NOT CMAKE_CUDA_COMPILER AND NOT DEFINED ENV{CUDACXX})
  find_program(CMAKE_CUDA_COMPILER nvcc
    HINTS ${CUDAToolkit_ROOT} ENV CUDAToolkit_ROOT ENV CUDA_PATH PATH_SUFFIXES bin)
endif()
if(CMAKE_CUDA_COMPILER OR DEFINED ENV{CUDACXX})
  # The fused kernel needs sm_90a, which CMake 3.25 cannot name, so kernels/ passes the architectures.
  set(CMAKE_CUDA_ARCHITECTURES OFF)
  enable_language(CUDA)
  find_package(CUDAToolkit 12.2 QUIET)
endif()
find_package(NCCL QUIET)
if(NOT CUDAToolkit_FOUND)
  set(missing "nvcc 12.2 or later was not found; CUDAToolkit_ROOT names its folder")
elseif(NOT NCCL_FOUND)
  set(missing "NCCL was not found; NCCL_ROOT names its folder")
endif()
if(missing AND LOCKSTEP_REQUIRE_CUDA)
  message(FATAL_ERROR "Lockstep: ${missing}")
elseif(missing)
  message(NOTICE "Lockstep: CPU-only build, as ${missing}")
  return()
endif()

# Code for sm_80 also runs on sm_86 and sm_89.
set(LOCKSTEP_GPU_ARCHITECTURES "80;90a" CACHE STRING "GPU architectures to compile for")
set(CMAKE_CUDA_STANDARD 20)
# CMake before 3.25.2, as in Debian 12, does not know nvcc's flag for it.
set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
set(LOCKSTEP_CUDA_BUILT true)
message(NOTICE "Lockstep: CUDA build, for architectures ${LOCKSTEP_GPU_ARCHITECTURES}")
