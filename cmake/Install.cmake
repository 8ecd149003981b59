include(CMakePackageConfigHelpers)

set(package_dir "${CMAKE_INSTALL_DATADIR}/cmake/heddle")

configure_package_config_file(cmake/heddleConfig.cmake.in heddleConfig.cmake
  INSTALL_DESTINATION "${package_dir}")
write_basic_package_version_file(heddleConfigVersion.cmake
  COMPATIBILITY SameMinorVersion ARCH_INDEPENDENT)

install(DIRECTORY include/ TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)
install(TARGETS heddle EXPORT heddleTargets)
install(EXPORT heddleTargets NAMESPACE heddle:: DESTINATION "${package_dir}")
install(FILES
  cmake/Compiled.cmake
  cmake/CudaUsage.cmake
  "${PROJECT_BINARY_DIR}/heddleConfig.cmake"
  "${PROJECT_BINARY_DIR}/heddleConfigVersion.cmake"
  DESTINATION "${package_dir}")
