# Adds the GPU's side to the modules' libraries.
set(cuda_options --expt-relaxed-constexpr -Xcompiler=-Wall,-Wextra,-Wno-missing-field-initializers)
foreach(architecture IN LISTS LOCKSTEP_GPU_ARCHITECTURES)
  list(APPEND cuda_options -gencode=arch=compute_${architecture},code=sm_${architecture})
endforeach()
# The driver compiles this PTX for any later GPU.
list(APPEND cuda_options -gencode=arch=compute_${LOCKSTEP_OLDEST_GPU},code=compute_${LOCKSTEP_OLDEST_GPU})

function(lockstep_kernels module)
  file(GLOB sources CONFIGURE_DEPENDS ${module}/*.cpp ${module}/*.cu)
  target_sources(lockstep_${module} PRIVATE ${sources})
  list(FILTER sources INCLUDE REGEX "\\.cu$")
  set_source_files_properties(${sources} TARGET_DIRECTORY lockstep_${module} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  lockstep_show(${module} ${CMAKE_CURRENT_SOURCE_DIR}/${module} ${module})
  target_compile_options(lockstep_${module} PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:${cuda_options};${ARGN}>")
  target_link_libraries(lockstep_${module} PRIVATE CUDA::cudart_static)
endfunction()

lockstep_kernels(device)
target_link_libraries(lockstep_device PRIVATE ${CMAKE_DL_LIBS})
lockstep_kernels(cluster)
# Features, trees and predictions must come out as they do on a CPU, so each operation rounds on its own.
lockstep_kernels(features --fmad=false)
lockstep_kernels(trees --fmad=false)
lockstep_kernels(model --fmad=false)
# The networks round to bf16, so exact division and subnormal numbers would only cost time.
lockstep_kernels(nn --ftz=true --prec-div=false --prec-sqrt=false)
lockstep_kernels(learn --ftz=true --prec-div=false --prec-sqrt=false)

# NCCL is opened at run time, from where it was found unless LD_LIBRARY_PATH has another.
cmake_path(GET NCCL_LIBRARY PARENT_PATH nccl_folder)
target_include_directories(lockstep_cluster SYSTEM PRIVATE ${NCCL_INCLUDE_DIR})
target_link_libraries(lockstep_cluster PRIVATE ${CMAKE_DL_LIBS})
target_link_options(lockstep_cluster INTERFACE LINKER:-rpath,${nccl_folder})

# For python3 bench projection.
add_executable(lockstep-link EXCLUDE_FROM_ALL ../bench/link/main.cpp ../bench/link/hold.cu)
target_compile_options(lockstep-link PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:${cuda_options}>")
target_link_libraries(lockstep-link PRIVATE lockstep_study CUDA::cudart_static)
