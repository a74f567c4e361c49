find_package(benchmark REQUIRED)
find_package(CLI11 REQUIRED)

aggbench_library(harness)
target_link_libraries(aggbench_harness PUBLIC
  aggbench::baselines aggbench::datasets aggbench::profiles
  benchmark::benchmark CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
# Nothing here is timed, and full optimization of the JSON and CLI headers is slow to compile.
target_compile_options(aggbench_harness PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O1>)
# Except that `compare` spends its time parsing.
set_source_files_properties(report/stored_report.cpp PROPERTIES COMPILE_OPTIONS -O3)
aggbench_join_sources(aggbench_harness)

# The built-in suites and the commit are compiled in, so that the program needs no other file.
set(built_in ${CMAKE_CURRENT_BINARY_DIR}/built_in.cpp)
add_custom_target(aggbench_built_in BYPRODUCTS ${built_in}
  COMMAND ${CMAKE_COMMAND} -DSOURCE=${PROJECT_SOURCE_DIR} -DVERSION=${PROJECT_VERSION}
          -DOUTPUT=${built_in} -P ${PROJECT_SOURCE_DIR}/cmake/write_built_in.cmake)
target_sources(aggbench_harness PRIVATE ${built_in})
add_dependencies(aggbench_harness aggbench_built_in)

add_executable(aggbench cli/main.cpp)
target_link_libraries(aggbench PRIVATE aggbench::harness)
set_target_properties(aggbench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
