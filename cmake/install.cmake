# What `cmake --install` and CPack deliver. No installed file names the prefix, so it can be moved.
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/aggbench)
set(header_dir ${CMAKE_INSTALL_INCLUDEDIR}/aggbench)
set(data_dir ${CMAKE_INSTALL_DATADIR}/aggbench)

set_target_properties(aggbench_core PROPERTIES EXPORT_NAME core)
set_target_properties(aggbench_kernels PROPERTIES EXPORT_NAME kernels)
install(TARGETS aggbench_core aggbench_kernels EXPORT aggbench INCLUDES DESTINATION ${header_dir})
install(EXPORT aggbench NAMESPACE aggbench:: FILE aggbench-targets.cmake DESTINATION ${package_dir})
write_basic_package_version_file(aggbench-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/aggbench-config.cmake ${PROJECT_BINARY_DIR}/aggbench-config-version.cmake
  DESTINATION ${package_dir})
install(DIRECTORY kernels DESTINATION ${header_dir}
  FILES_MATCHING PATTERN *.h PATTERN *.cuh PATTERN expr EXCLUDE)
install(FILES LICENSE TYPE DOC)

if(AGGBENCH_PROGRAM)
  # The CUDA Toolkit's libraries are seldom on the loader's path.
  set_target_properties(aggbench PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS aggbench)
  install(FILES include/aggbench/plugin.h DESTINATION ${header_dir})
  install(DIRECTORY examples harness/suites DESTINATION ${data_dir})
  install(DIRECTORY docs TYPE DOC)
  install(FILES README.md CHANGELOG.md CONTRIBUTING.md TYPE DOC)
  install(FILES scripts/completion.bash RENAME aggbench
    DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
endif()

set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_FILE_NAME aggbench-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)
include(CPack)
