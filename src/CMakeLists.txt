# One library for each module, which links only to modules above it.
function(lockstep_module module)
  file(GLOB sources CONFIGURE_DEPENDS ${module}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(lockstep_${module} STATIC ${sources})
  target_link_libraries(lockstep_${module} ${ARGN})
endfunction()

lockstep_module(core PUBLIC fmt::fmt PRIVATE ${XXHASH_LIBRARY})
target_include_directories(lockstep_core PUBLIC ../include ${PROJECT_BINARY_DIR}/include)
target_include_directories(lockstep_core SYSTEM PUBLIC ${RANDOM123_INCLUDE_DIR})

lockstep_module(device PUBLIC lockstep_core PRIVATE OpenMP::OpenMP_CXX)
lockstep_module(cluster PUBLIC lockstep_device PRIVATE MPI::MPI_CXX)
lockstep_module(data PUBLIC lockstep_cluster PRIVATE HDF5::HDF5 date::date ${CSV_LIBRARY})
lockstep_module(market PUBLIC lockstep_data)
lockstep_module(nn PUBLIC lockstep_cluster PRIVATE Eigen3::Eigen)
lockstep_module(trees PUBLIC lockstep_cluster PRIVATE Boost::headers)
lockstep_module(learn PUBLIC lockstep_market lockstep_nn lockstep_trees PRIVATE Boost::headers)
lockstep_module(run PUBLIC lockstep_learn nlohmann_json::nlohmann_json PRIVATE Boost::headers)
lockstep_module(cli PUBLIC lockstep_run PRIVATE Boost::program_options)

set_source_files_properties(nn/matrix.cpp PROPERTIES COMPILE_OPTIONS -ffp-contract=fast)

add_executable(lockstep cli/main.cpp)
target_link_libraries(lockstep PRIVATE lockstep_cli)
set_target_properties(lockstep PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
