cmake_minimum_required(VERSION 3.25)
find_program(compiler NAMES $ENV{CXX} c++ g++ clang++ NO_CACHE)
if(NOT compiler AND NOT CMAKE_CXX_COMPILER AND NOT DEFINED ENV{CXX})
  message(FATAL_ERROR "Lockstep needs a C++ compiler: install g++, or conda-forge's gxx_linux-64")
endif()
project(Lockstep VERSION 0.4.0 LANGUAGES C CXX
  DESCRIPTION "Trains trading models on market bars: PPO, dueling DQN and boosted trees")

option(LOCKSTEP_CUDA "Build the GPU back end where nvcc and NCCL are found" ON)
option(LOCKSTEP_REQUIRE_CUDA "Fail where they are not" OFF)
option(LOCKSTEP_TESTS "Build the tests" OFF)
option(LOCKSTEP_FUZZERS "Build the fuzzers, which need clang" OFF)
option(LOCKSTEP_WERROR "Treat warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_COMPILE_WARNING_AS_ERROR ${LOCKSTEP_WERROR})
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
# Once installed, it finds the libraries that it was built with, whatever modules are loaded.
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)

# Without contraction, a formula rounds alike wherever it is inlined.
add_compile_options(
  "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wshadow;-Wno-missing-field-initializers>"
  "$<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=off;-fno-math-errno;-fno-trapping-math>")

include(cmake/dependencies.cmake)
include(cmake/cuda.cmake)
include(cmake/modules.cmake)
add_subdirectory(src)
if(LOCKSTEP_CUDA_BUILT)
  add_subdirectory(kernels)
endif()
include(cmake/generated.cmake)
include(cmake/install.cmake)
if(LOCKSTEP_FUZZERS)
  add_subdirectory(tests/fuzz)
endif()
if(LOCKSTEP_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
