// Copies of captured frames, which one OS thread reads ahead for another.
#pragma once

#include <new>
#include <vector>

#include "triode/emu_core/net/copy_bytes.hpp"
#include "triode/pcap_io/files/capture_file.hpp"

namespace triode {

// What one OS thread changes for each frame must be this far from all that another uses.
inline constexpr std::size_t false_sharing_distance = 128;

// Each frame lies just before its bytes, so that both threads go through the memory in order.
class alignas(false_sharing_distance) FrameBatch {
 public:
  [[nodiscard]] bool empty() const { return used_ == 0; }

  // The other core's cache has the memory. Zeroing it takes it back faster than small writes do.
  void clear() {
    memory_.assign(usual_size, 0);
    used_ = 0;
  }

  // Returns false if there is no room. An empty batch takes any frame.
  bool add(std::size_t input, const CapturedFrame& frame) {
    const std::size_t size = size_of(frame);
    if (size > memory_.size() - used_) {
      if (!empty()) return false;
      memory_.resize(size);
    }
    const MutableBytes place =
        MutableBytes{memory_}.subspan(std::exchange(used_, used_ + size), size);
    const MutableBytes bytes = place.subspan(sizeof(Entry), frame.bytes.size());
    const MutableBytes comment = place.subspan(sizeof(Entry) + bytes.size(), frame.comment.size());
    copy_bytes(bytes, frame.bytes);
    copy_bytes(comment, frame.comment);
    Entry& entry = *::new (place.data()) Entry{input, frame};
    entry.frame.bytes = bytes;
    entry.frame.comment = comment;
    return true;
  }

  template <std::invocable<std::size_t, const CapturedFrame&> Visit>
  void for_each(const Visit& visit) const {
    for (std::size_t at = 0; at < used_;) {
      const Entry& entry = *std::launder(reinterpret_cast<const Entry*>(&memory_[at]));
      at += size_of(entry.frame);
      visit(entry.input, entry.frame);
    }
  }

 private:
  static constexpr std::size_t usual_size = 1U << 20U;

  struct Entry {
    std::size_t input;
    CapturedFrame frame;
  };

  static std::size_t size_of(const CapturedFrame& frame) {
    const std::size_t size = sizeof(Entry) + frame.bytes.size() + frame.comment.size();
    return (size + alignof(Entry) - 1) / alignof(Entry) * alignof(Entry);
  }

  std::vector<std::uint8_t> memory_;
  std::size_t used_ = 0;
};

}  // namespace triode
