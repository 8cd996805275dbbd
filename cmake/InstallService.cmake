# Installs the systemd unit and its config. It runs at install time, when `--prefix` is known.

cmake_policy(VERSION 3.25)

# The prefix may be relative, and is empty for "/".
get_filename_component(prefix "${CMAKE_INSTALL_PREFIX}/" ABSOLUTE)
if(prefix STREQUAL "/usr" AND sysconfdir STREQUAL "etc")
  set(sysconfdir /etc)
endif()
cmake_path(APPEND prefix "${bindir}" tfeventd OUTPUT_VARIABLE program)
cmake_path(APPEND prefix "${sysconfdir}" tfeventd OUTPUT_VARIABLE config_dir)
cmake_path(APPEND prefix lib/systemd/system/tfeventd.service OUTPUT_VARIABLE unit)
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
message(STATUS "Installing: $ENV{DESTDIR}${unit}")
configure_file("${source_dir}/systemd/tfeventd.service.in" "$ENV{DESTDIR}${unit}" @ONLY
               NO_SOURCE_PERMISSIONS)
list(APPEND CMAKE_INSTALL_MANIFEST_FILES "${unit}")
