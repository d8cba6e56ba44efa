include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/jennrich)
install(TARGETS jennrich EXPORT jennrichTargets)
install(DIRECTORY include/ TYPE INCLUDE)
install(EXPORT jennrichTargets NAMESPACE jennrich:: DESTINATION ${package_dir})
write_basic_package_version_file(jennrichConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/jennrichConfig.cmake ${CMAKE_CURRENT_BINARY_DIR}/jennrichConfigVersion.cmake
  DESTINATION ${package_dir})
