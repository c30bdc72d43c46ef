# What `cmake --install` puts in a prefix, and the packages that hold the same.
include(GNUInstallDirs)

# Where a launcher has started the build, the program must not take itself for one of its ranks.
set(alone ${CMAKE_COMMAND} -E env --unset=OMPI_COMM_WORLD_SIZE --unset=PMIX_RANK --unset=PMI_RANK)
add_custom_command(OUTPUT lockstep.1 lockstep.bash DEPENDS lockstep
  COMMAND ${alone} $<TARGET_FILE:lockstep> settings --format man > lockstep.1
  COMMAND ${alone} $<TARGET_FILE:lockstep> settings --format bash > lockstep.bash)
add_custom_target(lockstep_help ALL DEPENDS lockstep.1 lockstep.bash)

install(TARGETS lockstep)
install(FILES ${PROJECT_BINARY_DIR}/lockstep.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${PROJECT_BINARY_DIR}/lockstep.bash RENAME lockstep
  DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(DIRECTORY examples launch DESTINATION ${CMAKE_INSTALL_DATADIR}/lockstep USE_SOURCE_PERMISSIONS
  REGEX "/launch/(build|demo|install-packages|package)$" EXCLUDE)
set(manual ${CMAKE_INSTALL_DATADIR}/doc/lockstep)
install(FILES README.md LICENSE DESTINATION ${manual})
install(DIRECTORY docs DESTINATION ${manual})

if(TARGET lockstep-arrow)
  install(TARGETS lockstep-arrow)
  # tests/run takes Arrow from a wheel inside the build, which an installation must outlive.
  cmake_path(IS_PREFIX PROJECT_BINARY_DIR ${ARROW_LIBRARY} arrow_is_in_build)
endif()
if(arrow_is_in_build)
  file(REAL_PATH ${ARROW_LIBRARY} arrow)
  file(REAL_PATH ${PARQUET_LIBRARY} parquet)
  cmake_path(GET ARROW_LIBRARY PARENT_PATH wheel)
  file(GLOB notices ${wheel}-*.dist-info/licenses/*)
  install(FILES ${arrow} ${parquet} DESTINATION lib/lockstep)
  install(FILES ${notices} DESTINATION ${manual}/arrow)
  set_target_properties(lockstep-arrow PROPERTIES INSTALL_RPATH $ORIGIN/../lib/lockstep)
endif()

set(kind cpu)
if(LOCKSTEP_CUDA_BUILT)
  set(kind cuda${CUDAToolkit_VERSION_MAJOR})
endif()
set(CPACK_PACKAGE_NAME lockstep)
set(CPACK_PACKAGE_FILE_NAME lockstep-${PROJECT_VERSION}-${kind}-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "The Lockstep project")
set(CPACK_STRIP_FILES ON)
set(CPACK_GENERATOR TGZ)
find_program(SHLIBDEPS dpkg-shlibdeps)
if(SHLIBDEPS)
  list(APPEND CPACK_GENERATOR DEB)
endif()
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS_PRIVATE_DIRS ${wheel})
set(CPACK_DEBIAN_PACKAGE_DEPENDS tzdata)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "openmpi-bin, procps")
include(CPack)
