#pragma once

#include <filesystem>
#include <vector>

#include "triode/emu_core/files/descriptor.hpp"
#include "triode/emu_core/net/bytes.hpp"
#include "triode/emu_core/pinned.hpp"

namespace triode {

// A file that replaces an older one only once it is complete: until commit(), the older one is
// untouched. A pipe or a device is written directly.
class SafeFile : Pinned {
 public:
  // Throws an InputError if nothing can be written there. Later failures are RunErrors.
  explicit SafeFile(std::filesystem::path path);
  ~SafeFile();

  void write(Bytes bytes);
  void commit();

 private:
  void open_draft();
  void flush();

  std::filesystem::path path_;
  std::filesystem::path draft_;  // empty when there is none to rename or remove
  bool draft_is_unnamed_ = false;
  Descriptor file_;
  std::vector<std::uint8_t> pending_;
};

}  // namespace triode
