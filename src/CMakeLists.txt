# One library for each module, which links only to modules above it.
function(lockstep_module module)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${module}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(lockstep_${module} STATIC ${sources})
  target_link_libraries(lockstep_${module} ${ARGN})
  # Most of a file's time goes on its headers, so files are compiled a few at a time.
  set_target_properties(lockstep_${module} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 8)
endfunction()

lockstep_module(core PUBLIC fmt::fmt PRIVATE Boost::headers ${XXHASH_LIBRARY})
target_include_directories(lockstep_core PUBLIC ../include ${PROJECT_BINARY_DIR}/include)
target_include_directories(lockstep_core SYSTEM PUBLIC ${RANDOM123_INCLUDE_DIR})

lockstep_module(device PUBLIC lockstep_core PRIVATE OpenMP::OpenMP_CXX)
lockstep_module(cluster PUBLIC lockstep_device PRIVATE MPI::MPI_CXX)
lockstep_module(data PUBLIC lockstep_cluster
  PRIVATE Boost::headers HDF5::HDF5 ZLIB::ZLIB date::date-tz ${CSV_LIBRARY})
lockstep_module(market PUBLIC lockstep_data)
lockstep_module(nn PUBLIC lockstep_cluster PRIVATE Eigen3::Eigen)
lockstep_module(trees PUBLIC lockstep_cluster PRIVATE Boost::headers)
lockstep_module(learn PUBLIC lockstep_market lockstep_nn lockstep_trees)
lockstep_module(run PUBLIC lockstep_learn nlohmann_json::nlohmann_json PRIVATE Boost::headers)
target_include_directories(lockstep_run SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
lockstep_module(cli PUBLIC lockstep_run PRIVATE Boost::program_options)

# GCC 12 sees faults that are not there, inside the date library and std::string.
set_source_files_properties(data/import/time_reader.cpp data/import/titles.cpp
  PROPERTIES COMPILE_OPTIONS "$<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized;-Wno-restrict>")
set_source_files_properties(nn/matrix.cpp PROPERTIES COMPILE_OPTIONS -ffp-contract=fast)

add_executable(lockstep cli/main.cpp)
target_link_libraries(lockstep PRIVATE lockstep_cli)
set_target_properties(lockstep PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# Arrow often comes with its own C++ runtime and TLS libraries, so it gets a process of its own.
find_path(ARROW_INCLUDE_DIR parquet/arrow/reader.h)
find_library(ARROW_LIBRARY arrow)
find_library(PARQUET_LIBRARY parquet)
if(ARROW_INCLUDE_DIR AND ARROW_LIBRARY AND PARQUET_LIBRARY)
  add_executable(lockstep-arrow data/arrow/main.cpp)
  target_include_directories(lockstep-arrow SYSTEM PRIVATE ${ARROW_INCLUDE_DIR})
  target_link_libraries(lockstep-arrow PRIVATE ${PARQUET_LIBRARY} ${ARROW_LIBRARY})
  set_target_properties(lockstep-arrow PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  add_dependencies(lockstep lockstep-arrow)
else()
  message(NOTICE "Lockstep: no Parquet or Feather import, as Apache Arrow was not found")
endif()
