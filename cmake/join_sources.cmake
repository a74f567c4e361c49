option(AGGBENCH_JOIN_SOURCES "Compile the sources of a folder as one unit" ON)

# Compiles the target's sources in each folder as one unit for each language, because reading the
# same headers again is half of a clean build. Their private names must then differ. Folders after
# the target are left out. So is a source with options of its own, so set those first.
#
# CMake's UNITY_BUILD does this for CUDA only from 3.31 on.
function(aggbench_join_sources target)
  if(NOT AGGBENCH_JOIN_SOURCES)
    return()
  endif()
  get_target_property(sources ${target} SOURCES)
  set(units "")
  foreach(source IN LISTS sources)
    file(RELATIVE_PATH path ${PROJECT_SOURCE_DIR} ${source})
    cmake_path(GET path PARENT_PATH folder)
    get_source_file_property(options ${source} COMPILE_OPTIONS)
    get_source_file_property(definitions ${source} COMPILE_DEFINITIONS)
    if(options OR definitions OR folder IN_LIST ARGN)
      continue()
    endif()
    cmake_path(GET path EXTENSION extension)
    set(unit ${PROJECT_BINARY_DIR}/joined/${folder}${extension})
    list(APPEND units ${unit})
    string(APPEND text_of_${unit} "#include \"${path}\"\n")
    set_source_files_properties(${source} PROPERTIES HEADER_FILE_ONLY ON)
  endforeach()

  list(REMOVE_DUPLICATES units)
  foreach(unit IN LISTS units)
    set(text text_of_${unit})
    file(CONFIGURE OUTPUT ${unit} CONTENT "${${text}}" @ONLY)
    target_sources(${target} PRIVATE ${unit})
    # GCC takes an included source for a header, where an anonymous namespace is a mistake.
    set_source_files_properties(${unit} PROPERTIES
      COMPILE_OPTIONS $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>)
  endforeach()
endfunction()
