find_package(CURL REQUIRED)
find_package(LibArchive 3.6 REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_package(ZLIB REQUIRED)

aggbench_library(datasets)
target_link_libraries(aggbench_datasets
  PUBLIC aggbench::core
  PRIVATE CURL::libcurl fmt::fmt LibArchive::LibArchive OpenSSL::Crypto ZLIB::ZLIB)

# A cached graph is good only for the code that read and stored it.
file(GLOB readers CONFIGURE_DEPENDS cache_file.cpp source.cpp matrix/* readers/*)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${readers})
set(readers_hash "")
foreach(source IN LISTS readers)
  file(SHA256 ${source} source_hash)
  string(SHA256 readers_hash "${readers_hash}${source_hash}")
endforeach()
set_source_files_properties(cache.cpp PROPERTIES
  COMPILE_DEFINITIONS AGGBENCH_READERS_HASH="${readers_hash}")

aggbench_join_sources(aggbench_datasets)
