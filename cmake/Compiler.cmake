# Language level, warnings, sanitizers and the layout of the build tree.

option(TFEVENTD_WERROR "Treat warnings as errors" OFF)
set(TFEVENTD_SANITIZE "" CACHE STRING "Value for -fsanitize=, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# Most of a file's time goes to headers and their templates, which a target's files have in common.
option(CMAKE_UNITY_BUILD "Compile each target's files as one" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
# That one file includes the others by absolute paths. In __FILE__, they would keep clones from
# sharing a compiler cache.
add_compile_options(-fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=)

# The build tree has the shape of an installation, so programs find each other the same way in both.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # GCC 12 reports overlapping copies inside every `"text" + std::string` (GCC bug 105329).
  add_compile_options(-Wno-restrict)
endif()
if(CMAKE_CXX_COMPILER_ID MATCHES "Clang")
  add_compile_options(-Wthread-safety)  # See src/os/mutex.h.
  # Clang blames each std::stable_sort for what libstdc++ 12 uses inside it. GCC still warns of ours.
  add_compile_options(-Wno-deprecated-declarations)
endif()
if(TFEVENTD_WERROR)
  add_compile_options(-Werror)
endif()
if(TFEVENTD_SANITIZE)
  add_compile_options(-fsanitize=${TFEVENTD_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${TFEVENTD_SANITIZE})
endif()

# tfeventd_rarely_run(TARGET...): compiles them for size. Code is most of an idle daemon's memory.
function(tfeventd_rarely_run)
  set_property(TARGET ${ARGN} APPEND PROPERTY COMPILE_OPTIONS $<$<CONFIG:Release>:-Os>)
endfunction()

# tfeventd_hot_sources(FILE...): compiles each by itself, since GCC inlines less in a large unit.
function(tfeventd_hot_sources)
  if(NOT TFEVENTD_SANITIZE)
    set_source_files_properties(${ARGN} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  endif()
endfunction()

# tfeventd_library(NAME SOURCES...): a static library whose headers are included as "NAME/x.h".
function(tfeventd_library name)
  add_library(tfeventd_${name} STATIC ${ARGN})
  target_include_directories(tfeventd_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
endfunction()
