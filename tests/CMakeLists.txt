find_package(GTest REQUIRED)
include(GoogleTest)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/fuzz/")
add_executable(lockstep_tests ${sources})
target_include_directories(lockstep_tests PRIVATE .)
target_link_libraries(lockstep_tests PRIVATE lockstep_cli GTest::gmock GTest::gtest_main)
target_compile_definitions(lockstep_tests PRIVATE LOCKSTEP_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
# Optimising the assertions would take longer than running them.
target_compile_options(lockstep_tests PRIVATE -O0)
# As in the modules, files are compiled in batches, so their helpers need distinct names.
set_target_properties(lockstep_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 16)
# The tests find the program beside them.
add_dependencies(lockstep_tests lockstep)
gtest_discover_tests(lockstep_tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES PROPERTIES TIMEOUT 900)

# What a module can include, it can use.
add_test(NAME modules.see_no_later_one COMMAND ${CMAKE_CXX_COMPILER} -std=c++20 -fsyntax-only -x c++
  "-I$<JOIN:$<TARGET_PROPERTY:lockstep_market,INCLUDE_DIRECTORIES>,;-I>"
  -include lockstep/market/tape.hpp -include lockstep/learn/learner.hpp ${PROJECT_SOURCE_DIR}/src/market/tape.cpp
  COMMAND_EXPAND_LISTS)
set_tests_properties(modules.see_no_later_one PROPERTIES
  PASS_REGULAR_EXPRESSION "learn/learner.hpp(: No such file|' file not found)")

# Two classes of one name would link without a word, so all the headers are compiled together once.
file(GLOB headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/lockstep/*/*.hpp)
list(TRANSFORM headers REPLACE "^.*/include/(lockstep/.*)$" "#include \"\\1\"\n")
string(JOIN "" includes ${headers})
set(all_headers ${CMAKE_CURRENT_BINARY_DIR}/all_headers.cpp)
file(CONFIGURE OUTPUT ${all_headers} CONTENT "${includes}")
target_sources(lockstep_tests PRIVATE ${all_headers})
set_source_files_properties(${all_headers} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# Tests in Python run the executable, and hold it against other programs.
set(LOCKSTEP_PYTHON python3 CACHE STRING "A Python with the packages in tests/requirements.txt")
file(GLOB python_tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */test_*.py)
foreach(file IN LISTS python_tests)
  add_test(NAME ${file} COMMAND ${LOCKSTEP_PYTHON} -m pytest -q -rfEs -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/${file})
  # These are the long ones. They start first, so that no core waits at the end.
  set_tests_properties(${file} PROPERTIES ENVIRONMENT LOCKSTEP=$<TARGET_FILE:lockstep> COST 100)
endforeach()
