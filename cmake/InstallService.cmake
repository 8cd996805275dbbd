# Installs the service units and the config. It runs at install time, when `--prefix` is known.

cmake_policy(VERSION 3.25)

# The prefix may be relative, and is empty for "/".
get_filename_component(prefix "${CMAKE_INSTALL_PREFIX}/" ABSOLUTE)
if(prefix STREQUAL "/usr" AND sysconfdir STREQUAL "etc")
  set(sysconfdir /etc)
endif()
cmake_path(APPEND prefix "${bindir}" tfeventd OUTPUT_VARIABLE program)
cmake_path(APPEND prefix "${sysconfdir}" tfeventd OUTPUT_VARIABLE config_dir)
set(config "${config_dir}/tfeventd.toml")

if(EXISTS "$ENV{DESTDIR}${config}")
  message(STATUS "Keeping: $ENV{DESTDIR}${config}")
else()
  file(INSTALL "${source_dir}/config/tfeventd.toml" DESTINATION "${config_dir}")
endif()

# systemd expands % in the whole command, and $ in its arguments.
string(REPLACE "%" "%%" program "${program}")
string(REPLACE "%" "%%" config "${config}")
string(REPLACE "$" "$$" config "${config}")

function(install_service template manager)
  cmake_path(APPEND prefix lib/systemd ${manager} tfeventd.service OUTPUT_VARIABLE unit)
  message(STATUS "Installing: $ENV{DESTDIR}${unit}")
  configure_file("${source_dir}/systemd/${template}" "$ENV{DESTDIR}${unit}" @ONLY
                 NO_SOURCE_PERMISSIONS)
  set(CMAKE_INSTALL_MANIFEST_FILES ${CMAKE_INSTALL_MANIFEST_FILES} "${unit}" PARENT_SCOPE)
endfunction()

install_service(tfeventd.service.in system)
install_service(user/tfeventd.service.in user)
