# Only the layers that the targets reach, so that the instrumented build is quick.
file(GLOB fuzzed CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/binary/*.cpp ${PROJECT_SOURCE_DIR}/src/model/*.cpp
     ${PROJECT_SOURCE_DIR}/src/pep/*.cpp ${PROJECT_SOURCE_DIR}/src/util/*.cpp
     ${PROJECT_SOURCE_DIR}/src/sys/*.cpp ${PROJECT_SOURCE_DIR}/src/sys/posix/*.cpp
     ${PROJECT_SOURCE_DIR}/src/explain/labels.cpp
     ${PROJECT_SOURCE_DIR}/src/explain/json_text.cpp ${PROJECT_SOURCE_DIR}/src/explain/unwrapper.cpp
     ${PROJECT_SOURCE_DIR}/src/explain/pasted.cpp ${PROJECT_SOURCE_DIR}/src/explain/traceback.cpp
     ${PROJECT_SOURCE_DIR}/src/probe/python_source.cpp ${PROJECT_SOURCE_DIR}/src/probe/source_tree.cpp)
list(FILTER fuzzed EXCLUDE REGEX "model/environment|needs|loader|process|hash|certificates")
add_library(fuzzed STATIC ${fuzzed})
compile_by_folder(fuzzed ${fuzzed})
target_include_directories(fuzzed PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_include_directories(fuzzed SYSTEM PRIVATE ${UTFCPP_HEADERS} ${TOML_HEADERS} ${YAML_HEADERS})
target_compile_options(fuzzed PUBLIC -O1 -fsanitize=fuzzer-no-link)
target_link_libraries(fuzzed PUBLIC fmt::fmt spdlog::spdlog CURL::libcurl ZLIB::ZLIB ${YAML_LIBRARY} ${CMAKE_DL_LIBS})

foreach(name elf pe fatbin zip text requirements)
  add_executable(fuzz-${name} ${name}.cpp)
  target_link_libraries(fuzz-${name} PRIVATE fuzzed -fsanitize=fuzzer)
endforeach()
