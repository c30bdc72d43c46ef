# One library for each module. It sees the headers of the modules that it links to, and no others,
# so a use of a later module does not compile.

# Shows `folder` to the module and to those that link to it, as `name` in their include path.
function(lockstep_show module folder name)
  cmake_path(GET name PARENT_PATH parent)
  set(view ${PROJECT_BINARY_DIR}/modules/${module}/include)
  file(MAKE_DIRECTORY ${view}/${parent})
  file(CREATE_LINK ${folder} ${view}/${name} SYMBOLIC)
  target_include_directories(lockstep_${module} PUBLIC ${view})
endfunction()

# The other arguments are those of target_link_libraries.
function(lockstep_module module)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${module}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(lockstep_${module} STATIC ${sources})
  target_link_libraries(lockstep_${module} ${ARGN})
  lockstep_show(${module} ${PROJECT_SOURCE_DIR}/include/lockstep/${module} lockstep/${module})
  # Most of a file's time goes on its headers, so files are compiled in batches.
  set_target_properties(lockstep_${module} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 16)
endfunction()
