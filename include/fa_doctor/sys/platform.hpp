#pragma once

namespace fa_doctor::sys {

#ifdef _WIN32
inline constexpr bool on_windows = true;
#else
inline constexpr bool on_windows = false;
#endif

inline constexpr char list_separator = on_windows ? ';' : ':';  // in PATH and its like
inline constexpr const char* program_suffix = on_windows ? ".exe" : "";
inline constexpr const char* module_suffix = on_windows ? ".pyd" : ".so";      // of Python's compiled modules
inline constexpr const char* scripts_folder = on_windows ? "Scripts" : "bin";  // in a Python's prefix

}  // namespace fa_doctor::sys
