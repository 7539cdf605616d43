#include "triode/node/loader/library_file.hpp"

#include <dlfcn.h>
#include <elf.h>
#include <fmt/format.h>

#include <cerrno>
#include <cstring>
#include <fstream>
#include <optional>

#include "triode/emu_core/diagnostics.hpp"
#include "triode/emu_core/stamp.hpp"
#include "triode/emu_core/time/units.hpp"

namespace triode {
namespace {

namespace fs = std::filesystem;

constexpr ByteSize max_library = mebibytes(1024);
constexpr std::size_t max_stamp = 100;

[[noreturn]] void refuse(std::string_view name, std::string_view problem) {
  throw InputError{fmt::format("{}: {}", name, problem)};
}

std::string contents_of(const fs::path& path, std::string_view name) {
  std::error_code error;
  const std::uintmax_t size = fs::file_size(path, error);
  if (error) refuse(name, "cannot read the program: " + error.message());
  if (size > max_library.bytes) refuse(name, "a program is at most 1 GiB");
  std::string contents(size, '\0');
  std::ifstream file{path, std::ios::binary};
  if (!file.read(contents.data(), static_cast<std::streamsize>(size))) {
    refuse(name, "cannot read the program: " + error_text(errno));
  }
  return contents;
}

bool holds(std::string_view file, std::uint64_t offset, std::uint64_t size) {
  return offset <= file.size() && size <= file.size() - offset;
}

template <class Header>
std::optional<Header> header_at(std::string_view file, std::uint64_t offset) {
  if (!holds(file, offset, sizeof(Header))) return std::nullopt;
  Header header{};
  std::memcpy(&header, &file[offset], sizeof header);
  return header;
}

bool is_whole(std::string_view file, const Elf64_Ehdr& header) {
  for (std::size_t i = 0; i < header.e_phnum; ++i) {
    const auto segment = header_at<Elf64_Phdr>(file, header.e_phoff + (i * sizeof(Elf64_Phdr)));
    if (!segment || !holds(file, segment->p_offset, segment->p_filesz)) return false;
  }
  return true;
}

Elf64_Half own_processor() {
  Dl_info self{};
  ::dladdr(&max_library, &self);
  return static_cast<const Elf64_Ehdr*>(self.dli_fbase)->e_machine;
}

std::string_view stamp_in(std::string_view file) {
  constexpr std::string_view mark = TRIODE_STAMP_MARK;
  const std::size_t at = file.find(mark);
  if (at == std::string_view::npos) return {};
  const std::string_view rest = file.substr(at + mark.size(), max_stamp);
  return rest.substr(0, rest.find('\0'));
}

}  // namespace

void require_loadable_program(const fs::path& path, std::string_view name) {
  const std::string file = contents_of(path, name);
  if (!file.starts_with(ELFMAG)) {
    refuse(name, "this is no shared library; `triode build FILE.cpp` makes one from a program");
  }
  const auto header = header_at<Elf64_Ehdr>(file, 0);
  if (header && (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_machine != own_processor())) {
    refuse(name, "this was built for another kind of processor; build it again here");
  }
  if (!header || !is_whole(file, *header)) refuse(name, "the file is cut short; build it again");

  const std::string_view stamp = stamp_in(file);
  if (stamp.empty()) {
    refuse(name,
           "this holds no program; end its source with TRIODE_PROGRAM(\"name\", Class), an app's "
           "with TRIODE_APP, or a policy's with TRIODE_POLICY");
  }
  if (stamp != TRIODE_BUILD) {
    refuse(name, fmt::format("this was built for Triode {}, and this is Triode {}; build it again",
                             stamp, TRIODE_BUILD));
  }
}

}  // namespace triode
