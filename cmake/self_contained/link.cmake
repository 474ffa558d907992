# Links every library but glibc into the binary, from the packages that scripts/release names.

# There is no static fmt or spdlog. spdlog is used as headers; fmt is compiled once, not in each of its many users.
get_target_property(spdlog_headers spdlog::spdlog_header_only INTERFACE_INCLUDE_DIRECTORIES)
get_target_property(fmt_headers fmt::fmt INTERFACE_INCLUDE_DIRECTORIES)
target_include_directories(fa_doctor SYSTEM PUBLIC ${spdlog_headers} ${fmt_headers})
target_compile_definitions(fa_doctor PUBLIC SPDLOG_FMT_EXTERNAL)
target_compile_definitions(fa_doctor PRIVATE OPENSSL_NO_FILENAMES)  # or OPENSSL_free() puts the build's path in the binary
target_compile_options(fa_doctor PRIVATE -O3 -ffunction-sections -fdata-sections)
set_target_properties(fa_doctor fa-doctor PROPERTIES INTERPROCEDURAL_OPTIMIZATION ON)
set_source_files_properties(${PROJECT_BINARY_DIR}/built_in_files.cpp PROPERTIES COMPILE_OPTIONS -fno-lto)  # it has assembly
target_sources(fa-doctor PRIVATE ${CMAKE_CURRENT_LIST_DIR}/fmt.cpp ${CMAKE_CURRENT_LIST_DIR}/curl_extras.cpp
                                 ${CMAKE_CURRENT_LIST_DIR}/openssl_start.cpp)

# A static libcurl does not name what it needs.
find_library(NGHTTP2_LIBRARY nghttp2 REQUIRED)
target_link_libraries(CURL::libcurl INTERFACE ${NGHTTP2_LIBRARY} OpenSSL::SSL ZLIB::ZLIB)
if(NOT CMAKE_CROSSCOMPILING)  # the libcurl of scripts/arm-libraries has no zstd
  find_library(ZSTD_LIBRARY zstd REQUIRED)
  target_link_libraries(CURL::libcurl INTERFACE ${ZSTD_LIBRARY})
endif()

# Its SSH and Kerberos calls that curl_extras.cpp leaves undefined are out of reach of an HTTP URL.
execute_process(COMMAND ${CMAKE_NM} --undefined-only ${CURL_LIBRARIES} OUTPUT_VARIABLE undefined)
string(REGEX MATCHALL " (libssh2|gss)_[a-z0-9_]+" unreachable "${undefined}")
list(REMOVE_DUPLICATES unreachable)
string(REGEX REPLACE " ([^;]+);?" "PROVIDE(\\1 = unreachable_curl_call);\n" linker_script "${unreachable}")
file(WRITE ${PROJECT_BINARY_DIR}/unreachable.ld "${linker_script}")
target_link_libraries(fa-doctor PRIVATE ${PROJECT_BINARY_DIR}/unreachable.ld)

# conda's compiler adds an RPATH through its specs file; the specs it was built with have none.
execute_process(COMMAND ${CMAKE_CXX_COMPILER} -dumpspecs OUTPUT_FILE ${PROJECT_BINARY_DIR}/plain.specs)
set_target_properties(fa-doctor PROPERTIES SKIP_BUILD_RPATH ON)
target_link_options(fa-doctor PRIVATE -specs=${PROJECT_BINARY_DIR}/plain.specs -static-libstdc++ -static-libgcc -s
                    LINKER:--gc-sections,--as-needed,--exclude-libs,ALL,-z,relro,-z,now)
