#include "fa_doctor/cli/cli.hpp"
#include "fa_doctor/sys/system.hpp"

int main(int argc, char** argv) { return fa_doctor::cli::run(fa_doctor::sys::start_program(argc, argv)); }
