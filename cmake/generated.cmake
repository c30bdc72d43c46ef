# What the program itself writes from its table of settings: the man page, completion for bash, and
# the Python package's keywords.

set(settings $<TARGET_FILE:lockstep> settings --format)
set(python_tables ${PROJECT_BINARY_DIR}/python/lockstep/_settings.json ${PROJECT_BINARY_DIR}/python/lockstep/_settings.pyi)
add_custom_command(OUTPUT lockstep.1 lockstep.bash ${python_tables} DEPENDS lockstep
  COMMAND ${settings} man > lockstep.1
  COMMAND ${settings} bash > lockstep.bash
  COMMAND ${settings} json > python/lockstep/_settings.json
  COMMAND ${settings} pyi > python/lockstep/_settings.pyi)
add_custom_target(lockstep_help ALL DEPENDS lockstep.1 lockstep.bash ${python_tables})

# With links to the sources and the program, the build's python/ is the package, for PYTHONPATH.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/python/lockstep ${PROJECT_BINARY_DIR}/python/bin)
file(CREATE_LINK ../../lockstep ${PROJECT_BINARY_DIR}/python/bin/lockstep SYMBOLIC)
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} python/lockstep/*.py python/lockstep/py.typed)
foreach(module IN LISTS modules)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${module} ${PROJECT_BINARY_DIR}/${module} SYMBOLIC)
endforeach()
