foreach(name import expression)
  add_executable(${name}_fuzzer ${name}_fuzzer.cpp)
  target_link_libraries(${name}_fuzzer PRIVATE lockstep_import -fsanitize=fuzzer)
endforeach()
