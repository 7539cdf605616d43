#pragma once

#include <filesystem>
#include <optional>
#include <utility>
#include <vector>

#include "triode/emu_core/files/descriptor.hpp"
#include "triode/emu_core/net/bytes.hpp"
#include "triode/emu_core/pinned.hpp"
#include "triode/emu_core/time/units.hpp"

namespace triode {

// A file that replaces an older one only once it is complete: until commit(), the older one is
// untouched. A pipe or a device is written directly.
class SafeFile : Pinned {
 public:
  // Throws an InputError if nothing can be written there. Later failures are RunErrors.
  explicit SafeFile(std::filesystem::path path);
  ~SafeFile();

  // If a later failure cuts the file short, it ends after one of these pieces.
  void write(Bytes piece);
  // Adds a piece, which the caller fills before it calls anything else.
  MutableBytes extend(std::size_t size) {
    if (size > buffer_.size() - pending_) make_room(size);
    return MutableBytes{buffer_}.subspan(std::exchange(pending_, pending_ + size), size);
  }
  void write(std::string_view text) { write(bytes_of(std::span{text})); }
  // From now on, a pipe that takes nothing for so long is a failure.
  void limit_waits_to(Duration patience);
  // Finds out now whether there is room for all that was written.
  void flush();
  // For a file that is incomplete. If an older one is there, commit() will leave that alone, and
  // use the new name that this returns: out.partial.csv for out.csv.
  std::optional<std::filesystem::path> spare_older();
  // Writing may go on afterwards, in the file's own place, and each further call shows it there.
  void commit();

 private:
  void open_draft();
  void make_room(std::size_t size);
  [[nodiscard]] bool finds_room() const;

  std::filesystem::path path_;
  std::filesystem::path draft_;  // empty when there is none to rename or remove
  bool draft_is_unnamed_ = false;
  Descriptor file_;
  off_t size_ = 0;
  Duration patience_{};
  std::vector<std::uint8_t> buffer_;
  std::size_t pending_ = 0;  // its bytes that are still to be written
};

}  // namespace triode
