# For find_package(hutch). It defines hutch::hutch, for programs in C and in C++20.

# The installation may be reached through a link, as /lib is one to /usr/lib.
get_filename_component(_hutch_prefix "${CMAKE_CURRENT_LIST_DIR}" REALPATH)
get_filename_component(_hutch_prefix "${_hutch_prefix}/../../.." ABSOLUTE)

if(NOT TARGET hutch::hutch)
  add_library(hutch::hutch SHARED IMPORTED)
  set_target_properties(
    hutch::hutch
    PROPERTIES IMPORTED_LOCATION "${_hutch_prefix}/lib/libhutch.so.0"
               IMPORTED_SONAME libhutch.so.0
               INTERFACE_INCLUDE_DIRECTORIES "${_hutch_prefix}/include"
               INTERFACE_COMPILE_FEATURES "$<$<BOOL:${CMAKE_CXX_COMPILER_LOADED}>:cxx_std_20>")
endif()

unset(_hutch_prefix)
