# The libraries of a build for Windows, from the prefix that scripts/windows-libraries fills. All are linked statically.

include_directories(SYSTEM ${CMAKE_PREFIX_PATH}/include)
link_directories(${CMAKE_PREFIX_PATH}/lib)
add_compile_definitions(CURL_STATICLIB YAML_DECLARE_STATIC SPDLOG_FMT_EXTERNAL _POSIX_THREAD_SAFE_FUNCTIONS
                        _WIN32_WINNT=0x0A00 NOGDI)
add_link_options(-static -s LINKER:--gc-sections,--stack,8388608,--no-insert-timestamp)

set(platform windows)
set(platform_libraries fmt curl yaml z ws2_32 crypt32 bcrypt)
set(DATA_SECTION ".section .rdata")
set(DATA_SECTION_END ".text")
