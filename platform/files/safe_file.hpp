// An output file that is replaced atomically: until commit(), any older file is untouched, and
// another OS thread writes each full buffer. A pipe or a device is written directly.
#pragma once

#include <filesystem>
#include <future>
#include <optional>
#include <utility>
#include <vector>

#include "triode/emu_core/net/bytes.hpp"
#include "triode/emu_core/pinned.hpp"
#include "triode/emu_core/time/units.hpp"
#include "triode/platform/files/descriptor.hpp"

namespace triode {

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
  // From now on, writing fails if a pipe's reader takes nothing for this long.
  void limit_waits_to(Duration timeout);
  // Writes out the buffer, so that a full disk is reported now.
  void flush();
  // For output that is incomplete. If an older file exists, commit() will leave it alone, and use
  // the new name that this returns: out.partial.csv for out.csv.
  std::optional<std::filesystem::path> divert_to_partial_name();
  // Puts the file in place. Writing may go on afterwards, directly to that file, and each further
  // commit() flushes it.
  void commit();

 private:
  void open_draft();
  void make_room(std::size_t size);
  void write_behind();
  void write_out(Bytes bytes);
  [[nodiscard]] bool wait_until_writable() const;

  std::filesystem::path path_;
  std::filesystem::path draft_;  // empty when there is none to rename or remove
  bool draft_is_unnamed_ = false;
  Descriptor file_;
  off_t size_ = 0;
  Duration write_timeout_{};
  std::vector<std::uint8_t> buffer_;
  std::size_t pending_ = 0;  // bytes of the buffer that are still to be written
  std::vector<std::uint8_t> full_buffer_;
  // The writing of that buffer. It is shared so that a failure is thrown at every later call too.
  std::shared_future<void> writing_;
};

}  // namespace triode
