# The Python package. pip builds it for a wheel; -DTFEVENTD_PYTHON=ON builds it for the tests, as
# the importable folder python/tfeventd of the build tree.

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(tfeventd_python FREE_THREADED NOMINSIZE NB_SUPPRESS_WARNINGS NB_DOMAIN tfeventd
                    native/gil.cc native/index.cc native/last_words.cc native/messages.cc native/module.cc
                    native/palette.cc native/reading.cc native/short_cut.cc native/summary.cc
                    native/upload.cc native/writer.cc)
tfeventd_hot_sources(native/short_cut.cc)
foreach(runtime nanobind-static nanobind-static-ft)
  if(TARGET ${runtime})
    target_compile_options(${runtime} PRIVATE -w)
  endif()
endforeach()
target_compile_options(tfeventd_python PRIVATE -fno-plt)  # add_scalar() makes ten short calls.
target_include_directories(tfeventd_python PRIVATE ${PROJECT_SOURCE_DIR}/src
                                                   ${PROJECT_SOURCE_DIR}/client/cpp/src)
target_link_libraries(tfeventd_python PRIVATE tfeventd_client_code tfeventd_index)
# It has a libstdc++ of its own, since the job may have loaded an older one, as conda's often is.
target_link_options(tfeventd_python PRIVATE -static-libstdc++
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/native/exports.map)
target_compile_definitions(tfeventd_python PRIVATE TFEVENTD_PYTHON_VERSION="${PROJECT_VERSION}")
set_target_properties(tfeventd_python PROPERTIES OUTPUT_NAME _native)

# The programs start with the job's LD_LIBRARY_PATH. An old-style RPATH comes before that, and leads
# them to the libstdc++ that they were built with.
execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libstdc++.so.6
                OUTPUT_VARIABLE runtime OUTPUT_STRIP_TRAILING_WHITESPACE)
file(REAL_PATH ${runtime} runtime)
cmake_path(GET runtime PARENT_PATH runtime_folder)
set_property(TARGET tfeventd tfeventctl APPEND PROPERTY
             LINK_OPTIONS LINKER:--disable-new-dtags LINKER:-rpath,${runtime_folder})

if(SKBUILD)
  install(TARGETS tfeventd_python LIBRARY DESTINATION tfeventd COMPONENT python)
  install(TARGETS tfeventd tfeventctl RUNTIME DESTINATION tfeventd/bin COMPONENT python)
  install(FILES tfeventd-run.pth DESTINATION . COMPONENT python)
  install(FILES ${TFEVENTD_NOTICES} DESTINATION ${SKBUILD_METADATA_DIR}/licenses COMPONENT python)
else()
  set(package ${PROJECT_BINARY_DIR}/python/tfeventd)
  set_target_properties(tfeventd_python PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
  file(MAKE_DIRECTORY ${package})
  file(CREATE_LINK ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} ${package}/bin SYMBOLIC)
  file(GLOB sources CONFIGURE_DEPENDS tfeventd/*.py tfeventd/_[a-z]*)
  list(FILTER sources EXCLUDE REGEX "pyi$")
  foreach(source IN LISTS sources)
    cmake_path(GET source FILENAME name)
    file(CREATE_LINK ${source} ${package}/${name} SYMBOLIC)
  endforeach()
endif()
