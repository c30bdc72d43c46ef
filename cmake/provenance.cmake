# Tells the core what this build is made of. The commit is looked up again at each build.
set(generated ${PROJECT_BINARY_DIR}/generated)
if(LOCKSTEP_CUDA_BUILT)
  list(TRANSFORM LOCKSTEP_GPU_ARCHITECTURES PREPEND sm_ OUTPUT_VARIABLE architectures)
  list(APPEND architectures "and PTX for sm_${LOCKSTEP_OLDEST_GPU} on")
  list(JOIN architectures ", " architectures)
endif()
set(libraries "Boost ${Boost_VERSION}" "date ${date_VERSION}" "Eigen ${Eigen3_VERSION}"
  "fmt ${fmt_VERSION}" "nlohmann-json ${nlohmann_json_VERSION}" "protobuf ${Protobuf_VERSION}"
  "zlib ${ZLIB_VERSION_STRING}")
if(LOCKSTEP_ARROW_VERSION)
  list(APPEND libraries "Arrow ${LOCKSTEP_ARROW_VERSION}")
endif()
list(JOIN libraries ", " libraries)
configure_file(${PROJECT_SOURCE_DIR}/include/lockstep/core/build.hpp.in ${generated}/lockstep/core/build.hpp)
target_include_directories(lockstep_core PUBLIC ${generated})

add_custom_target(lockstep_commit BYPRODUCTS ${generated}/commit.cpp
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=${generated}/commit.cpp -P cmake/commit.cmake
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} COMMENT "Looking up the commit" VERBATIM)
target_sources(lockstep_core PRIVATE ${generated}/commit.cpp)
set_source_files_properties(${generated}/commit.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
add_dependencies(lockstep_core lockstep_commit)
