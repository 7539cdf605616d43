// The man page and the completion for bash. They come from the parser, so they cannot fall behind.
#pragma once

#include <CLI/CLI.hpp>
#include <filesystem>

namespace triode {

// Writes triode.1 and triode.bash.
void write_reference(const CLI::App& app, const std::filesystem::path& folder);

}  // namespace triode
