# What `cmake --install` installs. Only the systemd unit names the prefix, so the rest can be moved.

include(CMakePackageConfigHelpers)

file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(tfeventd tfeventctl PROPERTIES INSTALL_RPATH "$ORIGIN/${bin_to_lib}")
install(TARGETS tfeventd)

install(TARGETS tfeventd_client EXPORT tfeventd INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY client/cpp/include/ TYPE INCLUDE)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/tfeventd)
install(EXPORT tfeventd NAMESPACE tfeventd:: FILE tfeventdConfig.cmake DESTINATION ${package_dir})
write_basic_package_version_file(tfeventdConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/tfeventdConfigVersion.cmake DESTINATION ${package_dir})

set(pc_dir ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig)
file(RELATIVE_PATH pc_to_prefix ${pc_dir} ${CMAKE_INSTALL_PREFIX})
file(RELATIVE_PATH prefix_to_lib ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_LIBDIR})
file(RELATIVE_PATH prefix_to_include ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
string(REGEX REPLACE "/$" "" pc_to_prefix ${pc_to_prefix})
configure_file(cmake/tfeventd.pc.in tfeventd.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/tfeventd.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

install(FILES config/tfeventd.toml DESTINATION ${CMAKE_INSTALL_DATADIR}/tfeventd)
install(FILES systemd/sysusers.conf DESTINATION lib/sysusers.d RENAME tfeventd.conf)
install(CODE "
  set(source_dir [[${PROJECT_SOURCE_DIR}]])
  set(bindir [[${CMAKE_INSTALL_BINDIR}]])
  set(sysconfdir [[${CMAKE_INSTALL_SYSCONFDIR}]])")
install(SCRIPT cmake/InstallService.cmake)
